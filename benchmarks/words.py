"""Words and sentences: how well and how fast they are cut, beside ICU."""

import lzma
from functools import partial
from itertools import accumulate, pairwise

import icu
from harness import Benchmark

import textbits as tb
from textbits.core.strings import Strings
from textbits.corpus.batch import in_batches
from textbits.tokens.scanner import character_places, scan
from textbits.tokens.segmentation import LEXICON
from textbits.tokens.sentences import split_sentences

TARGETS = {"zh-hans": 80, "zh-hant": 80, "ja": 89, "th": 84}
MARKS_TOO = tb.Tokenizer(punctuation=True)
Spans = set[tuple[int, int]]


def spans_of(pieces: list[str]) -> Spans:
    return set(pairwise(accumulate(map(len, pieces), initial=0)))


def our_spans(text: str) -> Spans:
    texts = Strings.of([text])
    found = scan(texts, MARKS_TOO.rules, spans=True)
    starts, ends = (character_places(texts.data, at).tolist() for at in (found.starts, found.ends))
    return set(zip(starts, ends, strict=True))


def icu_spans(text: str) -> Spans:
    breaks = icu.BreakIterator.createWordInstance(icu.Locale.getRoot())
    breaks.setText(text)
    return set(pairwise([0, *breaks]))


def f1(gold: list[list[str]], cut, counts) -> float:
    """The percentage of agreement on the spans of those items for which `counts` holds."""
    shared = total = 0
    for pieces in gold:
        text = "".join(pieces)
        right, found = (
            {(a, b) for a, b in spans if counts(text[a:b])}
            for spans in (spans_of(pieces), cut(text))
        )
        shared, total = shared + len(right & found), total + len(right) + len(found)
    return 200 * shared / total


def is_word(item: str) -> bool:
    return any(map(str.isalnum, item))


def with_icu(breaks: icu.BreakIterator, texts: list[str]) -> None:
    """Only the boundaries: no token is made, nor folded."""
    for text in texts:
        breaks.setText(text)
        list(breaks)


def in_bulk(cut, texts: list[str]) -> None:
    for batch in in_batches(Strings.of(texts)):
        cut(batch)


def main() -> None:
    bench = Benchmark(__doc__)
    words = icu.BreakIterator.createWordInstance(icu.Locale.getRoot())
    cut_words = partial(scan, rules=tb.Tokenizer().rules)
    bench.figure("the lexicon", LEXICON.stat().st_size / 1e6, "MB", at_most=4)
    samples = {"a Chinese novel": bench.novels("zh")[0].splitlines()}
    for name, target in TARGETS.items():
        with lzma.open(bench.data / f"segmentation/{name}.dev.txt.xz", "rt", encoding="utf-8") as f:
            gold = [line.rstrip("\n").split("\t") for line in f]
        samples[name] = ["".join(pieces) for pieces in gold] * 20
        if bench.wants("F1"):
            bench.figure(f"F1, {name}", f1(gold, our_spans, is_word), at_least=target)
            bench.figure(f"F1, {name}, ICU", f1(gold, icu_spans, is_word))
            for who, cut in ("", our_spans), (", ICU", icu_spans):
                bench.figure(f"F1 with punctuation, {name}{who}", f1(gold, cut, str.strip))
    for name, texts in samples.items():
        size = sum(len(text.encode()) for text in texts) / 1e6
        theirs = "ICU", partial(with_icu, words, texts), 3
        bench.race(f"cut words, {name}, {size:.1f} MB", partial(in_bulk, cut_words, texts), theirs)
    lines = bench.novels("en")[7].splitlines()
    sentences = icu.BreakIterator.createSentenceInstance(icu.Locale.getRoot())
    theirs = "ICU", partial(with_icu, sentences, lines), None
    bench.race("cut sentences, a novel", partial(in_bulk, split_sentences, lines), theirs)


if __name__ == "__main__":
    main()
