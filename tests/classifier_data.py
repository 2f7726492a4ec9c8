"""Seeded, made-up collections for the classifier's tests."""

import random

SPAM = ["win cash now", "claim your cash prize", "free prize, call 0900123456", "win a free phone"]
HAM = ["see you at lunch", "lunch at noon?", "call me when you land", "see you, thanks"]
TEXTS, LABELS = SPAM + HAM, ["spam"] * 4 + ["ham"] * 4


def topics(size, classes=3, seed=0, signal=0.3):
    """Texts of shared words, with a share `signal` drawn from words of the label's own."""
    rng = random.Random(seed)
    common = ["".join(random.Random(i).choices("aeioulmnrsté", k=2 + i % 6)) for i in range(300)]
    labels = [i % classes for i in range(size)]

    def word(label):
        return rng.choice(common[label * 30 : label * 30 + 30] if rng.random() < signal else common)

    return [" ".join(word(label) for _ in range(rng.randint(1, 14))) for label in labels], labels
