"""Language models by the textbook, in dictionaries. Texts are cut at white space."""

import math
import random
from collections import Counter, defaultdict

START, END, UNKNOWN = ("start",), ("end",), ("unknown",)


def random_lines(seed, lines=60, words=25, longest=12):
    """Lines of words with Zipf's frequencies; some are empty."""
    chance = random.Random(seed)
    alphabet, weights = [f"w{i}" for i in range(words)], [1 / (i + 1) for i in range(words)]
    sizes = [longest, *(chance.randrange(longest) for _ in range(lines - 1))]
    return [" ".join(chance.choices(alphabet, weights, k=size)) for size in sizes]


class SlowModel:
    def __init__(self, lines, order, smoothing="kneser-ney", prune=None, pseudocount=1):
        self.order, self.smoothing, self.pseudocount = order, smoothing, pseudocount
        raw = Counter()
        for line in lines:
            symbols = (START, *line.split(), END)
            for n in range(1, order + 1):
                raw.update(symbols[i : i + n] for i in range(len(symbols) - n + 1))
        del raw[START,]
        limits = prune or [0] * order
        self.kept = {gram for gram, c in raw.items() if c > limits[len(gram) - 1]} | {(END,)}
        self.alphabet = {gram[0] for gram in self.kept if len(gram) == 1} | {UNKNOWN}
        before = Counter(gram[1:] for gram in raw)
        self.after = defaultdict(dict)
        for gram, count in raw.items():
            if smoothing == "kneser-ney" and len(gram) < order and gram[0] != START:
                count = before[gram]
            self.after[gram[:-1]][gram[-1]] = count
        self.discounts = [self._discounts(length) for length in range(order)]

    def _discounts(self, length):
        if self.smoothing != "kneser-ney":
            return [0, 0, 0, 0]
        n = Counter(c for h, row in self.after.items() if len(h) == length for c in row.values())
        if n[1] and n[2] and n[3]:
            y = n[1] / (n[1] + 2 * n[2])
            found = [1 - 2 * y * n[2] / n[1], 2 - 3 * y * n[3] / n[2], 3 - 4 * y * n[4] / n[3]]
            if min(found) > 0:
                return [0, *found]
        return [0, 0.5, 1, 1.5]

    def probability(self, context, symbol):
        row = self.after.get(context, {})
        total = sum(row.values())
        if self.smoothing == "additive":
            added = self.pseudocount * len(self.alphabet)
            return (row.get(symbol, 0) + self.pseudocount) / (total + added)
        lower = self.probability(context[1:], symbol) if context else 1 / len(self.alphabet)
        if not row:
            return lower
        discounts = self.discounts[len(context)]
        own = {w: c - discounts[min(c, 3)] for w, c in row.items() if (*context, w) in self.kept}
        if self.smoothing == "witten-bell":
            total += len(row)
        return own.get(symbol, 0) / total + (total - sum(own.values())) / total * lower

    def surprisals(self, line):
        symbols = (START, *(w if w in self.alphabet else UNKNOWN for w in line.split()), END)
        shares = [
            self.probability(symbols[max(i - self.order + 1, 0) : i], symbols[i])
            for i in range(1, len(symbols))
        ]
        return [-math.log2(share) if share else math.inf for share in shares]
