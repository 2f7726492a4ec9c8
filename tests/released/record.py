"""What a release offered, and what its saved files answered.

Run it with that release installed, to write a folder named for its version: `python record.py`.
`test_promises.py` asks the same questions of today's code.
"""

import inspect
import json
import random
import re
import subprocess
import sys
import typing
from pathlib import Path

import textbits as tb

HERE = Path(__file__).parent
TEXTS = [
    "Le chat dort sur le tapis, et l'été revient au café.",
    "Les chats dorment; le chien aboie à la porte de l'école.",
    "The cat sleeps on the mat, and Wi-Fi is slow in C++ class.",
    "Win cash now! Claim your prize at http://example.org",
    "今天天气很好，我们去公园散步。",
    "Un cafe, dell'anno, vent'anni: où est cette porte?",
]
PROBES = [
    "le chat et le cafe",
    "Claim your c4sh prize",
    "天气很好",
    "wifi porte de l'école",
    "chta",
]
LABELS = ["a", "b", "a", "b", "a", "b"]


def made():
    """An object of each kind, and of each setting that is saved differently."""
    stemmed = tb.Tokenizer(stem="fr", stop_words="fr")
    changed = tb.Index.build(TEXTS[:4], ids=list("wxyz"), language="fr", keep_texts=True)
    changed.add(TEXTS[4:], ids=["u", "v"])
    changed.remove(["x"])
    return {
        "words": tb.count(TEXTS, order=3),
        "letters": tb.count(TEXTS, "letters", order=2),
        "stems": tb.count(TEXTS, stemmed, order=2),
        "word-model": tb.LanguageModel.train(TEXTS, "words"),
        "character-model": tb.LanguageModel.train(TEXTS, "chars", 3, "witten-bell"),
        "linear": tb.Classifier.train(TEXTS, LABELS),
        "markov": tb.Classifier.train(TEXTS, [0, 1, 2, 0, 1, 2], "markov", order=2),
        "detector": tb.Detector.train({"fr": TEXTS[:2], "en": TEXTS[2:4]}),
        "index": tb.Index.build(TEXTS, language=None, ranking="bm25"),
        "changed-index": changed,
    }


def close_calls():
    """Texts of 1 to 20 words from both of the detector's languages, with names and numbers."""
    rng = random.Random(0)
    words = [*" ".join(TEXTS[:3]).split(), "Paris", "London", "station", "sooo", "1999"]
    return [" ".join(rng.choices(words, k=1 + i % 20)) for i in range(300)]


def answers(saved):
    """Plain values that cover all that a saved object holds."""
    if isinstance(saved, tb.Counts):
        tokens = [saved.tokenizer.tokenize(text) for text in TEXTS]
        return [tokens, saved.documents, saved.most_common(), saved.most_common(order=2)]
    if isinstance(saved, tb.LanguageModel):
        scores = saved.score(TEXTS + PROBES)
        return [saved.sizes, scores.bits.tolist(), scores.tokens.tolist(), scores.unknown.tolist()]
    if isinstance(saved, tb.Classifier):
        return [saved.predict(PROBES).tolist(), saved.probabilities(TEXTS + PROBES).tolist()]
    if isinstance(saved, tb.Detector):
        return [saved.languages, saved.detect_many(TEXTS[:4] + close_calls()).language.tolist()]
    hits = saved.search_many(PROBES)
    snippets = [str(hit.snippet()) for found in hits for hit in found if saved.keeps_texts]
    return [list(saved.ids), [[tuple(hit) for hit in found] for found in hits], snippets]


def parameters(name):
    """The parameters of a public call such as `Index.build`: those taken by position, then all."""
    value = tb
    for step in name.split("."):
        value = getattr(value, step)
    if not (inspect.isfunction(value) or inspect.ismethod(value)):
        return [], []
    found = inspect.signature(value).parameters.values()
    named = [p for p in found if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    unpacked = [
        name
        for p in found
        for options in typing.get_args(p.annotation)
        if p.kind == p.VAR_KEYWORD and typing.is_typeddict(options)
        for name in options.__annotations__
    ]
    return [p.name for p in named if p.kind != p.KEYWORD_ONLY], [p.name for p in named] + unpacked


def public_names():
    for name in tb.__all__:
        yield name
        if inspect.isclass(value := getattr(tb, name)):
            yield from (f"{name}.{member}" for member in vars(value) if member[0] != "_")


def flags(help_text):
    return sorted(set(re.findall(r"(?<![\w-])--[a-z][\w-]*", help_text)))


def main():
    folder = HERE / tb.__version__
    folder.mkdir(exist_ok=True)
    for name, saved in made().items():
        saved.save(folder / f"{name}.tb")
    reference = (Path(tb.__file__).parents[2] / "docs/reference.md").read_text("utf-8")
    helps = {
        command: subprocess.check_output(
            [sys.executable, "-m", "textbits", *command.split(), "--help"], text=True
        )
        for command in re.findall(r"(?m)^### `textbits((?: [a-z-]+)+)", reference)
    }
    documented = [n for n in public_names() if re.search(rf"[`. ]{n.split('.')[-1]}\b", reference)]
    record = {
        "answers": {path.name: answers(tb.load(path)) for path in sorted(folder.glob("*.tb"))},
        "calls": {name: parameters(name) for name in documented},
        "flags": {command.strip(): flags(text) for command, text in helps.items()},
    }
    (folder / "record.json").write_text(json.dumps(record, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
