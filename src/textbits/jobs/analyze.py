"""`analyze`: the profile of a corpus, from one reading of it and in bounded memory."""

import pickle
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from operator import call
from typing import IO, Any, NamedTuple

import numpy as np

from textbits.core import simd
from textbits.core.arrays import F64, I32, I64, U16, Array, Grid, Out, grown, largest
from textbits.core.errors import TextbitsError
from textbits.core.executor import imap
from textbits.core.intrinsics import at, choose, first_bit
from textbits.core.jit import kernel
from textbits.core.rows import Rows
from textbits.core.string_ops import sorted_union
from textbits.core.strings import Strings
from textbits.core.table import Column, Table
from textbits.corpus.batch import Batch, Origin, in_batches
from textbits.corpus.groups import with_fields
from textbits.corpus.request import MissingFieldError
from textbits.corpus.shards import map_batches
from textbits.corpus.texts import Batched, Texts, numbered
from textbits.counts.counter import Counter, count_strings, merged, unigram_counts
from textbits.counts.counts import Counts
from textbits.counts.encoded import Encoding, TermTotals, encode_all, total_terms
from textbits.counts.ngrams import RESERVED, count_windows
from textbits.counts.tfidf import documentary_information, term_table
from textbits.jobs.crawl_profile import CrawlSurvey, Glance, url_field
from textbits.jobs.language_shares import Languages, LanguageSample
from textbits.jobs.profile import WORDS_LISTED, Profile
from textbits.jobs.sample import Sample, one_in
from textbits.jobs.subjects import subjects, usual_case
from textbits.models.lm.held_out import grams_by_order, held_out_bits, plug_in
from textbits.tokens.encoder import passages
from textbits.tokens.lookup import Lookup
from textbits.tokens.tokenizer import Tokenizer

SAMPLE_BYTES = 24 << 20
PASSAGE_BYTES = 1 << 16
HELD_BYTES = 8 << 20  # of word ids in memory; more go to a temporary file
SPOOLED_BYTES = 1 << 30  # past this, texts that can be read again are
LETTER_ORDER = 4
WORD_ORDER = 3
MOST_UNSEEN = 0.05
TERMS_LISTED = 12
DOCUMENTS_LISTED = 3

_PASSAGES_OF_ONE_TEXT = 30
_LONG = 0xFFFF
_HELD_OUT = 10  # one stretch in so many
_STRETCH_BYTES, _FEWEST_STRETCHES = 1 << 14, 200  # of which a short text has so many shorter ones
_WORDS_FROM = 2  # half of a sample: 0.2 bits more per word, in half the time
_LETTERS_FROM = 4  # one passage of a sample in so many is plenty for a few dozen symbols
_CASE_BYTES, _CASE_STEP = 1 << 20, 1 << 12  # the text that shows how words are written
_WORDS, _LETTERS = Tokenizer.of("words"), Tokenizer.of("letters")


def analyze(
    texts: Texts,
    tokenizer: str | Tokenizer = "words",
    *,
    exact_languages: bool = False,
    threads: int | None = None,
) -> Profile:
    """Measure a corpus: size, languages, vocabulary, entropy, keywords and unusual documents.

    `tokenizer` sets what a word is. Entropies above order 1 or held out, and what the corpus is
    about, come from up to about 24 MiB of evenly spaced passages. Past that size the languages
    come from a sample of documents too, but for `exact_languages`. `crawl.estimated` names
    the other estimates, and every remaining figure is exact.

    >>> profile = analyze(["le chat dort", "le chien dort", "le chat voit le chien", "le soir"])
    >>> profile.words, profile.vocabulary, round(profile.documentary_entropy, 3)
    (13, 6, 0.769)
    """
    chosen = Tokenizer.of(tokenizer)
    if field := url_field(texts):
        with suppress(MissingFieldError):  # from a file among the rest: then do without domains
            return _profile(with_fields(texts, field), [field], chosen, exact_languages, threads)
    return _profile(texts, [], chosen, exact_languages, threads)


def _profile(
    texts: Texts, fields: list[str], chosen: Tokenizer, exact_languages: bool, threads: int | None
) -> Profile:
    with tempfile.SpooledTemporaryFile(1) as spool:  # made only if it is written to
        seen = _Survey(chosen, spool, isinstance(texts, Iterator), exact_languages)
        found = encode_all(
            partial(_Reader, chosen, exact_languages),
            _Reader.read,
            texts,
            threads=threads,
            in_order=seen.add,
            fields=fields,
        )
        totals = _totals(found)
        if not totals.documents:
            raise TextbitsError("The corpus has no documents. Give it at least one.")
        idf = documentary_information(totals.document_frequency, totals.documents)
        words = unigram_counts(chosen, totals.terms, totals.occurrences, totals.documents)
        sample = seen.sample.passages()
        size = sum(len(part.data) for part in sample)
        threads = 1 if totals.size < PASSAGE_BYTES else threads  # not worth another
        ranked = None
        if not seen.spooled:  # only this thread may read the texts
            ranked = _ranked_from_texts(texts, Lookup(chosen, totals.terms), idf, threads)
        # The last two share out their work, so they fill whichever threads are idle by then.
        steps: list[Callable[[], Any]] = [
            lambda: _of_words(sample, words, sampled=size < totals.size),
            lambda: _of_letters(sample, _letters(found, totals), sampled=size < totals.size),
            lambda: seen.crawl.result(sample, totals.size),
            lambda: (
                _ranked_from_spool(seen.documents(), found.new_ids, idf, threads)
                if seen.spooled
                else ranked
            ),
            lambda: seen.to_detect.counts(threads) if seen.to_detect else seen.languages,
        ]
        of_words, of_letters, crawl, ranked, detected = imap(call, steps, threads)
    (by_word, symbols, chunks), (by_letter, letters, pairs) = of_words, of_letters
    languages = dict(sorted(detected.documents.items(), key=lambda pair: (-pair[1], pair[0])))
    about = subjects(symbols, chunks, languages, TERMS_LISTED)
    telling = totals if idf.any() else _passage_totals(sample, chosen, threads)
    keywords = term_table(telling, TERMS_LISTED)
    keywords = keywords[: np.count_nonzero(keywords.weight)]
    shown = {*keywords.term, *about.term, *words.table(WORDS_LISTED).symbol}
    cased = one_in(size // _CASE_BYTES + 1, sample, chosen.rules, _CASE_STEP)
    written = usual_case(shown, cased, chosen)
    return Profile(
        documents=totals.documents,
        size=totals.size,
        language_counts=languages,
        language_bytes={code: detected.bytes[code] for code in languages},
        detected=seen.to_detect.sampled if seen.to_detect else totals.documents,
        word_counts=words,
        letter_counts=letters,
        letter_pairs=pairs,
        entropy_by_order=Table.concatenate([by_letter, by_word]),
        sample_size=size,
        documentary_entropy=float((totals.occurrences * idf).sum() / max(words.total, 1)),
        keywords=keywords,
        about=about,
        written=written,
        keywords_by_passage=telling is not totals,
        highest=_extreme(ranked, +1),
        lowest=_extreme(ranked, -1),
        crawl=crawl,
    )


class _Findings(NamedTuple):
    """What a worker found in one batch."""

    texts: Strings
    languages: Languages
    documents: "_Documents"
    glance: Glance


class _Documents(NamedTuple):
    """A batch's words as ids, kept until their IDF is known.

    Ids go by first occurrence, so nearly all fit in `short`. The others are _LONG there, and stand
    in `long`, which ends with a spare place.
    """

    short: U16
    long: I32
    offsets: I64
    origins: Sequence[Origin]

    @classmethod
    def of(cls, words: Rows, origins: Sequence[Origin]) -> "_Documents":
        short, long = np.empty(len(words.ids), np.uint16), np.empty(len(words.ids) + 1, np.int32)
        return cls(short, long[: _shorten(words.ids, short, long) + 1], words.offsets, origins)


class _Reader:
    """One thread's counts. Plain words hold every letter, so only other tokens need more."""

    def __init__(self, tokenizer: Tokenizer, detects: bool) -> None:
        self._detects = detects
        self.letters = None if tokenizer == _WORDS else Counter(_LETTERS, 1)
        self.documents = self.size = 0
        self._encoder = tokenizer.encoder()
        self._frequencies = np.zeros(0, np.int64)

    @property
    def symbols(self) -> Strings:
        return self._encoder.symbols

    @property
    def frequencies(self) -> Grid[I64]:
        """For each id: its occurrences, its document frequency, and its latest document."""
        self._frequencies = grown(self._frequencies, 3 * len(self.symbols))
        return self._frequencies[: 3 * len(self.symbols)].reshape(-1, 3)

    def read(self, batch: Batch) -> _Findings:
        words = self._encoder.encode(batch.texts)
        _count_words(words.ids, words.offsets, self.documents, self.frequencies)
        self.documents += len(batch)
        self.size += len(batch.texts.data)
        if self.letters:
            self.letters.add(batch.texts)
        texts = batch.texts
        languages = Languages.of(texts, texts.lengths) if self._detects else Languages()
        return _Findings(texts, languages, _Documents.of(words, batch.origins), Glance.of(batch))


def _totals(found: Encoding[_Reader, Any]) -> TermTotals:
    return TermTotals(
        found.symbols,
        found.total(lambda reader: reader.frequencies[:, 0]),
        found.total(lambda reader: reader.frequencies[:, 1]),
        sum(reader.documents for reader, _ in found.workers),
        sum(reader.size for reader, _ in found.workers),
    )


class _Survey:
    """What is gathered in the corpus's own order: the sample, languages and documents' words."""

    def __init__(
        self, tokenizer: Tokenizer, spool: IO[bytes], once: bool, all_detected: bool
    ) -> None:
        self.to_detect = None if all_detected else LanguageSample(SAMPLE_BYTES)
        self.sample = Sample(tokenizer.rules, SAMPLE_BYTES, PASSAGE_BYTES)
        self.languages = Languages()
        self.crawl = CrawlSurvey()
        self.spooled = True
        self._spool, self._once = spool, once
        self._first: list[_Documents] = []
        self._size = 0

    def add(self, findings: _Findings) -> None:
        self.sample.add(findings.texts)
        if self.to_detect:
            self.to_detect.add(findings.texts)
        self.languages.update(findings.languages)
        self.crawl.add(findings.glance)
        short, long, offsets, _ = findings.documents
        self._size += sum(array.nbytes for array in (short, long, offsets))
        if self.spooled and not self._once and self._size > SPOOLED_BYTES:
            self.spooled = False
            self._spool.truncate(0)
        if self._size <= HELD_BYTES:
            self._first.append(findings.documents._replace(long=long.copy()))
        elif self.spooled:
            try:
                pickle.dump(findings.documents, self._spool, protocol=5)
            except OSError as error:
                raise TextbitsError(
                    f"Cannot write a temporary file: {error.strerror}. "
                    "Set TMPDIR to a folder with free space."
                ) from error

    def documents(self) -> Iterator[_Documents]:
        """Each batch's words again, if they were `spooled`."""
        yield from self._first
        end = self._spool.tell()
        self._spool.seek(0)
        while self._spool.tell() < end:
            yield pickle.load(self._spool)


def _letters(found: Encoding[_Reader, Any], words: TermTotals) -> Counts:
    """The letters that the threads counted, or else each distinct word's, times its count."""
    if counted := [reader.letters.result() for reader, _ in found.workers if reader.letters]:
        return merged(counted)
    encoder = _LETTERS.encoder()
    spelled = encoder.encode(words.terms)
    letters, (new_ids,) = sorted_union([encoder.symbols])
    repeats = np.repeat(words.occurrences, spelled.lengths)
    counts = np.bincount(new_ids[spelled.ids], repeats, len(letters)).astype(np.int64)
    return unigram_counts(_LETTERS, letters, counts, words.documents)


class _Entropies(NamedTuple):
    """H(d), the mean I(t) of a document's words, for the documents of a batch that have some."""

    rows: I64
    words: I64
    bits: F64
    origins: Sequence[Origin]

    @classmethod
    def of(cls, documents: _Documents, idf: F64) -> "_Entropies":
        sums = np.empty(len(documents.offsets) - 1)
        _sum_idf(documents.short, documents.long, documents.offsets, idf, sums)
        lengths = np.diff(documents.offsets)
        rows = np.flatnonzero(lengths)
        return cls(rows, lengths[rows], sums[rows] / lengths[rows], documents.origins)


def _ranked_from_spool(
    batches: Iterator[_Documents], new_ids: list[I32], idf: F64, threads: int | None
) -> Table:
    own_idf = {key: idf[ids] for key, ids in {id(ids): ids for ids in new_ids}.items()}  # by thread
    stream = zip(batches, (own_idf[id(ids)] for ids in new_ids), strict=True)
    return _ranked(imap(lambda pair: _Entropies.of(*pair), stream, threads))


def _ranked_from_texts(texts: Texts, lookup: Lookup, idf: F64, threads: int | None) -> Table:
    def measure(batch: Batch) -> _Entropies:
        words = lookup.encode(batch.texts)
        if words.ids.min(initial=0) < 0:
            raise TextbitsError("The texts changed while they were being read. Run again.")
        return _Entropies.of(_Documents.of(words, batch.origins), idf)

    return _ranked(map_batches(measure, texts, threads))


def _ranked(batches: Iterator[_Entropies]) -> Table:
    """The documents with the highest and the lowest H(d), in the corpus's order."""
    best = Table({"id": [], "words": np.zeros(0, np.int64), "bits": np.zeros(0)})
    for rows, words, bits, origins in batches:
        if len(best) == 2 * DOCUMENTS_LISTED:  # then most batches change nothing
            low, high = np.sort(best.bits)[DOCUMENTS_LISTED - 1 : DOCUMENTS_LISTED + 1]
            if low <= bits.min(initial=low) and bits.max(initial=high) <= high:
                continue
        ends = _both_ends(bits)
        if (_both_ends(np.concatenate([best.bits, bits[ends]])) >= len(best)).any():
            names = [_id_at(origins, row) for row in rows[ends].tolist()]
            found = Table({"id": names, "words": words[ends], "bits": bits[ends]})
            best = Table.concatenate([best, found])
            best = best.take(_both_ends(best.bits))
    return best


def _id_at(origins: Sequence[Origin], row: int) -> Any:
    for origin in origins:
        if row < (size := 1 if origin.rows is None else len(origin.rows)):
            break
        row -= size
    return origin.id_at(row)


def _both_ends(bits: F64) -> Array:
    return np.array(
        sorted({*largest(bits, DOCUMENTS_LISTED), *largest(-bits, DOCUMENTS_LISTED)}), int
    )


def _extreme(documents: Table, sign: int) -> Table:
    return documents.take(largest(sign * documents.bits, DOCUMENTS_LISTED))


def _of_letters(
    sample: list[Strings], whole: Counts, sampled: bool
) -> tuple[Table, Counts, Counts]:
    """The letters' entropies, their counts, and their pairs."""
    if sampled and len(whole) < 1000:
        sample = one_in(_LETTERS_FROM, sample, _LETTERS.rules, PASSAGE_BYTES // _LETTERS_FROM)
    counts = count_strings(sample, _LETTERS, LETTER_ORDER, 1)
    return _entropies("letters", sample, whole, counts), whole, counts.up_to(2)


def _of_words(
    sample: list[Strings], whole: Counts, sampled: bool
) -> tuple[Table, Strings, Sequence[Rows]]:
    """The words' entropies, and the sample as plain words, in which subjects are found."""
    tokenizer, plain = whole.tokenizer, _WORDS.encoder()
    if sampled:
        sample = (
            one_in(_WORDS_FROM, sample, tokenizer.rules, PASSAGE_BYTES // _WORDS_FROM) or sample
        )
    chunks = list(map(plain.encode, sample))
    if tokenizer == _WORDS:
        symbols, (new_ids,) = sorted_union([plain.symbols])
        counts = Counts(tokenizer, symbols, count_windows(chunks, new_ids + RESERVED, WORD_ORDER))
    else:
        counts = count_strings(sample, tokenizer, WORD_ORDER, 1)
    return _entropies("words", sample, whole, counts), plain.symbols, chunks


def _entropies(unit: str, sample: list[Strings], whole: Counts, counts: Counts) -> Table:
    """`entropy_table`, and the bits on a tenth of the sample of models trained on the rest."""
    step = min(max(sum(len(part.data) for part in sample) // _FEWEST_STRETCHES, 24), _STRETCH_BYTES)
    tenth = one_in(_HELD_OUT, sample, whole.tokenizer.rules, step)
    held = count_strings(tenth, whole.tokenizer, counts.order, 1)
    grams, bits = grams_by_order(counts), counts.windows.packing.bits
    known = {n: plug_in(own, bits) for n, own in enumerate(grams[1:], 2) if len(own.keys)}
    table = entropy_table(unit, whole, counts, known)
    held_out = held_out_bits(counts, grams, held, len(whole))
    return Table(table.columns | {"held_out": held_out[: len(table)]})


def entropy_table(
    unit: str, whole: Counts, counts: Counts, known: Mapping[int, tuple[float, float]] | None = None
) -> Table:
    """Bits per symbol in `whole`, then given 1, 2, ... symbols before it in `counts`.

    The share of n-grams seen only once estimates the chance that the next one is new (Good and
    Turing). Where that is high the entropy comes out too low, and is marked. For some orders,
    the entropy and that share may be `known` already.
    """
    bits, unseen = [], []
    for n in range(1, counts.order + 1):
        source = whole if n == 1 else counts
        if known and n in known:
            entropy, once = known[n]
        elif len(occurrences := source.occurrences(n)):
            entropy = source.conditional_entropy(n)
            once = np.count_nonzero(occurrences == 1) / occurrences.sum()
        else:
            break
        bits.append(entropy)
        unseen.append(once)
    table: dict[str, Column] = {
        "unit": [unit] * len(bits),
        "order": np.arange(1, len(bits) + 1),
        "bits": np.array(bits),
        "supported": np.array(unseen) <= MOST_UNSEEN,
    }
    return Table(table)


def _passage_totals(sample: list[Strings], tokenizer: Tokenizer, threads: int | None) -> TermTotals:
    """Where no term tells documents apart, let it tell the passages of the text apart."""
    text = Strings.concatenate(sample)
    size = max(len(text.data) // _PASSAGES_OF_ONE_TEXT, min(len(text.data) // 4, 20), 1)
    cut = passages(text, tokenizer.rules, size)
    return total_terms(Batched(numbered(in_batches(cut))), tokenizer, threads)


@kernel
def _count_words(ids: I32, offsets: I64, earlier: int, frequencies: Out[Grid[I64]]) -> None:
    for row in range(len(offsets) - 1):
        document = earlier + row + 1
        for i in range(offsets[row], offsets[row + 1]):
            word = at(ids[at(i)])
            frequencies[word, 0] += 1
            frequencies[word, 1] += frequencies[word, 2] != document
            frequencies[word, 2] = document


@kernel
def _shorten(ids: I32, short: Out[U16], long: Out[I32]) -> int:
    """Fill the two arrays of `_Documents`, and return the length of the second."""
    for i in range(len(ids)):
        short[i] = min(ids[i], _LONG)
    n, whole = 0, len(ids) - len(ids) % simd.LANES
    for i in range(0, whole, simd.LANES):
        marks = ~simd.below(simd.load(ids, i), _LONG) & (1 << simd.LANES) - 1
        while marks:
            long[at(n)], n, marks = ids[at(i + first_bit(marks))], n + 1, marks & marks - 1
    for i in range(whole, len(ids)):
        long[at(n)], n = ids[i], n + (ids[i] >= _LONG)
    return n


@kernel
def _sum_idf(short: U16, long: I32, offsets: I64, idf: F64, sums: Out[F64]) -> None:
    n = 0
    for document in range(len(sums)):
        total = 0.0
        for i in range(offsets[document], offsets[document + 1]):
            is_long = short[at(i)] == _LONG
            total += idf[at(choose(is_long, long[at(n)], short[at(i)]))]
            n += is_long
        sums[document] = total
