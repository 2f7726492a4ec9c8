"""From a text's words to its script, and to its score in each language of that script.

A word's *excess* in a language is its cost there less its cost in the cheapest candidate, up to the
language's cap. A language's *score* is its prior cost plus the excess of every word, and the lowest
wins: but for the caps, that is the language under which the text costs the fewest bits.

`choose_script` and `score_in_full` are the method. The two short cuts come after them.
"""

import math
from typing import NamedTuple

import numpy as np

from textbits.core import simd
from textbits.core.arrays import F64, I32, I64, U8, U32, Grid, Out
from textbits.core.intrinsics import at, first_bit, prefetch
from textbits.core.jit import inline, kernel
from textbits.core.simd import BUCKET, LANES, filled, lesser, load, plus, store
from textbits.core.utf8 import decode, step_back
from textbits.models.detector.confidence import (
    HIGHEST_CONFIDENCE,
    Fit,
    best_column,
    in_model_probability,
    lowest,
    odds,
    posterior,
)
from textbits.models.detector.model import (
    BIT,
    CAP,
    EXCLUDED,
    FIRST_GROUP,
    GROUPS_END,
    LANGUAGE,
    LAST_RESORT,
    NEAR_RARE,
    PRIOR,
    RARE_PRIOR,
    STANDING,
    UNLISTED,
    UNUSED,
    USUAL_END,
    Layout,
    Tables,
    find_common,
    find_listed,
    layout_of,
    listed_bucket,
    unpack_listed,
    word_hash,
)
from textbits.models.detector.prepare import has_digit, is_letter_entry
from textbits.models.detector.scripts import HAN, NO_SCRIPT, script_at, vote
from textbits.models.detector.word_cost import locate_word, prefetch_word, write_costs

# In place of a column: the text has no language; a short cut could not tell.
UNDETERMINED, UNDECIDED = -1, -2

FEWEST_SAMPLED = 4  # words
RECORDS_AHEAD = 256  # words are located until their records are so long, and then added up

_VOTE_EXPONENT = 4  # the odds of a second script are its votes over the winner's, to this power
_HIGHEST_CANDIDATE_EXCESS = 16 * BIT  # of the best candidate over all languages, for one word
# A hash or a code leaves scraps of letters: under a quarter of the bytes, and short.
_SCRAP_SHARE, _SCRAP_BYTES, _SCRAP_SLACK = 0.25, 4, 2

# A rare group is consulted if the winner's score, with so much for each unknown word, less so much
# for every word, is over the group's least prior.
_GAIN_PER_UNKNOWN_WORD, _USUAL_EXCESS, _RARE_SLACK = 5 * BIT, 2 * BIT, 2 * BIT

# A text may be mixed if it has so many words, and some that are this foreign to the winner.
_FEWEST_MIXED_WORDS, _FOREIGN_EXCESS, _FEWEST_FOREIGN, _FOREIGN_SHARE = 8, 7 * BIT, 3, 0.025
_MIXED_EXCESS_PER_WORD, _MIXED_EXCESS_SLACK = 1.5, 16  # bits, over the whole text

_PROBES = 12  # characters
_FEWEST_PROBED_BYTES = 64

_WORDS_PER_SQUARED_STEP = 3.5  # a first sample is every second word of 16, or every fifth of 100
_LONGEST_STEP = 5  # or it could miss a paragraph in another language
# A sample is typical of its winner up to so many bits of excess, and so many more unknown words.
_TYPICAL_EXCESS_PER_WORD, _TYPICAL_EXCESS_SLACK, _TYPICAL_UNKNOWN_SLACK = 3.5, 1, 0.36
_TYPICAL_SHORT_SHARE = 0.7
# The margin, in bits, that a sample must show.
_MARGIN_ON_ALL_WORDS, _MARGIN_ON_SOME_WORDS = 2, 9
_MARGIN_PER_UNKNOWN_WORD, _MARGIN_PER_EXCESS_BIT = 1.25, 0.25
_EXTRAPOLATION = 2  # the whole text is taken to have so many times the margin of a sample
_CERTAIN_MARGIN = 24  # bits, past which the rivals' odds are not worth adding up


class Words(NamedTuple):
    """One text's `size` words: word `i` is `text[offsets[i]:offsets[i + 1]]`, in `scripts[i]`.

    `discounts` is empty unless the words were reread.
    """

    text: U8
    offsets: I64
    scripts: I64
    discounts: I64
    size: int


class ScriptChoice(NamedTuple):
    """A text's script, the probability that it is the right one, and whether there are others."""

    script: int
    probability: float
    mixed: bool


class Answer(NamedTuple):
    """A column, UNDETERMINED or UNDECIDED; the confidence; and whether the text may be mixed."""

    column: int
    confidence: float
    mixed: bool


class Sample(NamedTuple):
    """Every `step`-th word of a text, of which so many are `common` and so many `others`.

    So many of them all are `short`, with at most two bytes.
    """

    step: int
    common: int
    others: int
    short: int


class Buffers(NamedTuple):
    """Working memory for one text."""

    common_rows: I64  # where the row of each of a sample's common words starts
    hashes: I64  # of a sample's other words
    records: I64  # needs RECORDS_AHEAD elements, and LONGEST_RECORD more per group
    costs: I32  # one word's, by column of the script
    scores: I32  # the text's, likewise
    fit: F64  # the `Fit` of the text that was last scored in full


@inline
def choose_script(words: Words, tables: Tables, votes: I64) -> ScriptChoice:
    """Fill in the words' scripts, and choose the one with most votes that a candidate uses.

    `votes` is all zeros, before and after.
    """
    present = 0  # one bit per script
    for i in range(words.size):
        start, end = words.offsets[at(i)], words.offsets[at(i + 1)]
        words.scripts[at(i)] = script = script_at(words.text, start, end)
        votes[at(script)] += vote(script, end - start) >> (discount_of(words, i) * (script != HAN))
        present |= 1 << script
    chosen, most, second_most = NO_SCRIPT, 0, 0
    while present:
        script = first_bit(present)
        count, votes[script], standing = votes[script], 0, tables.scripts[script, STANDING]
        claim = 2 * count if standing != LAST_RESORT else 1
        if standing != UNUSED and claim > most:
            chosen, most, count = script, claim, most // 2
        second_most, present = max(second_most, count), present & (present - 1)
    if 2 * second_most <= _FOREIGN_SHARE * most or tables.scripts[chosen, STANDING] == LAST_RESORT:
        return ScriptChoice(chosen, 1.0, False)
    probability = 1 / (1 + (2 * second_most / max(most, 1)) ** _VOTE_EXPONENT)
    return ScriptChoice(chosen, probability, words.size >= _FEWEST_MIXED_WORDS)


@inline
def discount_of(words: Words, i: int) -> int:
    """How many times the evidence of word `i` is halved."""
    return int(words.discounts[at(i)]) if len(words.discounts) else 0


@inline
def score_in_full(
    words: Words, script: int, tables: Tables, buffers: Buffers, thorough: bool
) -> Answer:
    """Score every word of a script, and leave the scores in `buffers`.

    Unless `thorough`, the rare groups are consulted only if they have a chance.
    """
    first_group, all_groups = (
        tables.scripts[script, FIRST_GROUP],
        tables.scripts[script, GROUPS_END],
    )
    end_group = all_groups if thorough else tables.scripts[script, USUAL_END]
    first, exact = (
        layout_of(tables, first_group).first_column,
        thorough or words.size < FEWEST_SAMPLED,
    )
    while True:
        scores = buffers.scores[: columns_end(tables, end_group) - first]
        winner, fit = _score_groups(words, (first_group, end_group), tables, buffers, scores, exact)
        chance = scores[winner] + _GAIN_PER_UNKNOWN_WORD * fit.unknown - _USUAL_EXCESS * fit.words
        is_safe = chance - _RARE_SLACK < tables.scripts[script, RARE_PRIOR]
        is_safe &= fit.words < FEWEST_SAMPLED or not _needs_rare(tables, script, first + winner)
        if is_safe or end_group == all_groups:
            break
        end_group = all_groups
    for i in range(len(fit)):
        buffers.fit[i] = fit[i]
    if not fit.words:
        return Answer(UNDETERMINED, 0.0, False)
    confidence = posterior(scores, winner, tables.columns[LANGUAGE, first:], int(fit.words))
    mixed = fit.excess > _MIXED_EXCESS_PER_WORD * fit.words + _MIXED_EXCESS_SLACK
    mixed &= fit.words >= _FEWEST_MIXED_WORDS
    return Answer(first + winner, confidence * in_model_probability(fit), mixed)


@inline
def _needs_rare(tables: Tables, script: int, column: int) -> bool:
    return bool(tables.columns[NEAR_RARE, column] and tables.scripts[script, RARE_PRIOR] < EXCLUDED)


@inline
def columns_end(tables: Tables, end_group: int) -> int:
    """Where the columns of the groups before `end_group` end."""
    last = layout_of(tables, end_group - 1)
    return last.first_column + last.width


@inline
def _score_groups(
    words: Words,
    groups: tuple[int, int],
    tables: Tables,
    buffers: Buffers,
    scores: I32,
    exact: bool,
) -> tuple[int, Fit]:
    """The winner among a range of groups, counted from their first column, and its fit.

    For `exact`, see `locate_word`.
    """
    script, first = layout_of(tables, groups[0])[:2]
    for column in range(0, len(scores), LANES):
        store(scores, column, load(tables.columns[PRIOR], first + column))
    i = size = unknown = lone = cost = excess = scored = 0
    while i < words.size:
        written = read = 0
        while i < words.size and written < RECORDS_AHEAD:
            if i + 1 < words.size and words.size >= FEWEST_SAMPLED:
                _prefetch_unless_common(words, i + 1, groups, tables)
            start, end = words.offsets[at(i)], words.offsets[at(i + 1)]
            if words.scripts[at(i)] == script and not has_digit(words.text, start, end):
                scored, size = scored + 1, size + end - start
                lone += end - start == 1 + (words.text[at(start)] >= 0x80)
                buffers.records[at(written)], written = discount_of(words, i), written + 1
                for g in range(groups[0], groups[1]):
                    group, record = layout_of(tables, g), buffers.records[at(written) :]
                    written += locate_word(words.text, start, end, tables, group, record, exact)
            i += 1
        while read < written:
            discount, read, known = buffers.records[at(read)], read + 1, False
            for g in range(groups[0], groups[1]):
                group, record = layout_of(tables, g), buffers.records[at(read) :]
                costs = buffers.costs[at(group.first_column - first) :]
                length, listed = write_costs(record, tables, group, costs)
                read, known = read + length, known | listed
            in_candidates, in_any = _least_costs(buffers.costs[: len(scores)], tables, first)
            _add_excess(buffers.costs, in_candidates, discount, tables.columns[CAP, first:], scores)
            unknown, cost = unknown + (not known and not discount), cost + in_candidates
            excess += min(in_candidates - in_any, _HIGHEST_CANDIDATE_EXCESS) >> discount
    is_little = size < _SCRAP_SHARE * words.offsets[words.size] and script != HAN
    if is_little and size < _SCRAP_BYTES * scored + _SCRAP_SLACK:
        scored = 0
    winner = best_column(scores)
    excess += scores[winner] - tables.columns[PRIOR, first + winner]
    usual, rate = _usual_unknown_share(tables, first + winner), cost / BIT / max(size + scored, 1)
    return winner, Fit(float(scored), excess / BIT, float(unknown), usual, float(lone), rate)


@inline
def _prefetch_unless_common(words: Words, i: int, groups: tuple[int, int], tables: Tables) -> None:
    start, end = words.offsets[at(i)], words.offsets[at(i + 1)]
    hashed = word_hash(words.text, start, end)
    for g in range(groups[0], groups[1]):
        group = layout_of(tables, g)
        if find_common(tables.keys, group, hashed) < 0:
            prefetch_word(words.text, start, end, tables, group)


@inline
def _least_costs(costs: I32, tables: Tables, first: int) -> tuple[int, int]:
    """A word's least cost among the candidates, and among all the columns from `first` on."""
    priors = tables.columns[PRIOR, first:]
    of_all = of_candidates = filled(EXCLUDED)
    for column in range(0, len(costs), LANES):
        cost, ruled_out = load(costs, column), simd.masked(load(priors, column), filled(EXCLUDED))
        of_all, of_candidates = lesser(of_all, cost), lesser(of_candidates, plus(cost, ruled_out))
    return simd.least(of_candidates), simd.least(of_all)


@inline
def _add_excess(costs: I32, cheapest: int, discount: int, caps: I32, scores: I32) -> None:
    for column in range(0, len(scores), LANES):
        excess = simd.greater(simd.minus(load(costs, column), filled(cheapest)), filled(0))
        excess = simd.shifted_right(lesser(excess, load(caps, column)), filled(discount))
        store(scores, column, plus(load(scores, column), excess))


@kernel
def add_excess_by_word(
    costs: Grid[I32], tables: Tables, first: int, excess: Out[Grid[I32]]
) -> None:
    """What `score_in_full` adds up, with one row per word and no discounts."""
    for word in range(len(costs)):
        cheapest = _least_costs(costs[word], tables, first)[0]
        _add_excess(costs[word], cheapest, 0, tables.columns[CAP, first:], excess[word])


@inline
def _usual_unknown_share(tables: Tables, column: int) -> float:
    return odds(tables.columns[UNLISTED, column] / BIT)


@inline
def column_by_script(text: U8, table: U32, tables: Tables) -> int:
    """The first short cut: the column of a text in a decisive script, such as Thai; or UNDECIDED.

    Characters are probed at even steps. Most must be letters, and all those of that one script.
    """
    if len(text) < _FEWEST_PROBED_BYTES:
        return UNDECIDED
    script, letters = NO_SCRIPT, 0
    for probe in range(_PROBES):
        i = step_back(text, 0, (2 * probe + 1) * len(text) // (2 * _PROBES) + 1)
        if is_letter_entry(table[at(decode(text, i, len(text))[0])]):
            found = script_at(text, i, len(text))
            if not (tables.decisive_scripts >> found) & 1 or script not in (NO_SCRIPT, found):
                return UNDECIDED
            script, letters = found, letters + 1
    if 2 * letters > _PROBES and tables.scripts[script, STANDING] != UNUSED:
        return layout_of(tables, tables.scripts[script, FIRST_GROUP]).first_column
    return UNDECIDED


@inline
def first_step(words: int) -> int:
    """The step of the first sample of so many words."""
    return min(max(int(math.sqrt(words / _WORDS_PER_SQUARED_STEP)), 1), _LONGEST_STEP)


@inline
def take_sample(words: Words, step: int, tables: Tables, group: Layout, buffers: Buffers) -> Sample:
    """Look up every `step`-th word, and prefetch all that `score_sample` will read."""
    common, others, short, i = 0, 0, 0, step >> 1
    while i < words.size:
        start, end = words.offsets[at(i)], words.offsets[at(i + 1)]
        hashed = word_hash(words.text, start, end)
        index = find_common(tables.keys, group, hashed)
        in_script = words.scripts[at(i)] == group.script
        # To spare a branch, the word is written to both lists, and at most one of them grows.
        buffers.common_rows[at(common)] = group.common_rows + index * group.width
        buffers.hashes[at(others)] = hashed
        common += in_script & (index >= 0)
        others += in_script & (index < 0)
        short += in_script & (end - start <= 2)
        i += step
    for i in range(others):
        prefetch(tables.keys, listed_bucket(group, np.uint64(buffers.hashes[at(i)])))
    for i in range(common):
        for offset in (0, group.width // 2, group.width - 1):
            prefetch(tables.rows, buffers.common_rows[at(i)] + offset)
    return Sample(step, common, others, short)


@inline
def score_sample(sample: Sample, tables: Tables, group: Layout, buffers: Buffers) -> Answer:
    """The second short cut: score only the sampled words that the tables hold, spelling out none.

    The answer is UNDECIDED unless the sample is typical of the winner, and the winner is well
    ahead: the further for each unknown word, and the worse it fits the known ones.
    """
    first, columns, scores = group.first_column, tables.columns, buffers.scores[: group.width]
    for column in range(0, group.width, LANES):
        score, cap = load(columns[PRIOR], first + column), load(columns[CAP], first + column)
        for i in range(sample.common):
            score = plus(score, lesser(load(tables.rows, buffers.common_rows[at(i)] + column), cap))
        store(scores, column, score)
    unknown, best_leads = _subtract_leads(buffers.hashes[: sample.others], tables, group, scores)
    winner, words = best_column(scores), sample.common + sample.others
    low, scores[winner] = scores[winner], EXCLUDED  # hidden while the runner-up is found
    margin = (lowest(scores) - low) / BIT
    scores[winner] = low

    excess = (low + best_leads - columns[PRIOR, first + winner]) / BIT
    fits = excess < _TYPICAL_EXCESS_PER_WORD * (words - unknown) + _TYPICAL_EXCESS_SLACK
    most_unknown = words * (_usual_unknown_share(tables, first + winner) + _TYPICAL_UNKNOWN_SLACK)
    needed = _MARGIN_PER_UNKNOWN_WORD * unknown + _MARGIN_PER_EXCESS_BIT * excess
    needed += _MARGIN_ON_ALL_WORDS if sample.step == 1 else _MARGIN_ON_SOME_WORDS
    fits &= sample.short < _TYPICAL_SHORT_SHARE * words
    fits &= not _needs_rare(tables, group.script, first + winner)
    if not fits or unknown >= most_unknown or margin < needed:
        return Answer(UNDECIDED, 0.0, False)
    foreign = 0
    for i in range(sample.common):
        foreign += tables.rows[at(buffers.common_rows[at(i)] + winner)] >= _FOREIGN_EXCESS
    mixed = foreign * sample.step >= max(_FEWEST_FOREIGN, _FOREIGN_SHARE * words * sample.step)
    mixed &= words * sample.step >= _FEWEST_MIXED_WORDS
    if sample.step > 1:  # a quarter of the words have about half the temperature
        margin, words = margin * _EXTRAPOLATION, words // _EXTRAPOLATION**2
    if margin > _CERTAIN_MARGIN:
        return Answer(first + winner, HIGHEST_CONFIDENCE, mixed)
    confidence = posterior(scores, winner, columns[LANGUAGE, first:], words)
    return Answer(first + winner, confidence, mixed)


@inline
def _subtract_leads(hashes: I64, tables: Tables, group: Layout, scores: I32) -> tuple[int, int]:
    """Credit the columns that list each word with their leads.

    Return the number of words that none lists, and the sum of each other word's longest lead.
    """
    unknown = best_leads = 0
    for hashed in hashes:
        bucket, found = find_listed(tables.keys, group, np.uint64(hashed))
        listed, best = found != 0, 0
        while True:  # an unknown word goes round once too, with a lead of 0, which spares a branch
            column, _, lead = unpack_listed(tables.keys[at(bucket + first_bit(found) % BUCKET)])
            scores[at(min(column, len(scores) - 1))] -= lead * listed
            best, found = max(best, lead * listed), found & (found - 1)
            if not found:
                break
        unknown, best_leads = unknown + (not listed), best_leads + best
    return unknown, best_leads
