"""From a text's words to its script, and to its score in each language of that script.

A word's *excess* in a language is its cost there less its cost in the cheapest candidate, up to the
language's cap. A language's *score* is its *start*, which is mostly its prior cost, plus the excess
of every word, and the lowest wins: but for the caps, that is the language under which the text
costs the fewest bits. A sentence with a close runner-up gets a *second look*, in which its frequent
words count twice, since even a small source shows whether a language has those.

`choose_script` and `score_in_full` are the method. The short cuts come after them.
"""

import math
from typing import NamedTuple

import numpy as np

from textbits.core import simd
from textbits.core.arrays import F64, I32, I64, U8, U32, Grid, Out
from textbits.core.intrinsics import BLOCK, at, first_bit, prefetch
from textbits.core.jit import inline, kernel
from textbits.core.masks import characters_in
from textbits.core.simd import BUCKET, LANES, filled, lesser, load, plus, store, times
from textbits.core.utf8 import decode, step_back
from textbits.models.detector.confidence import (
    HIGHEST_CONFIDENCE,
    NEGLIGIBLE_BITS,
    SAMPLE_DOUBT,
    SAMPLE_TEMPERATURE,
    Fit,
    best_column,
    extrapolated,
    in_model_probability,
    odds,
    posterior,
    sample_probability,
    second_lowest,
    temperature,
)
from textbits.models.detector.model import (
    BIT,
    CAP,
    CREDIT,
    EXCLUDED,
    FIRST_GROUP,
    GROUPS_END,
    JAPANESE,
    LANGUAGE,
    LAST_RESORT,
    NEAR_RARE,
    OBSCURITY,
    PRIOR,
    RARE_PRIOR,
    ROMANISED,
    STANDING,
    UNLISTED,
    UNUSED,
    USUAL_END,
    WARY,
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
from textbits.models.detector.scripts import (
    HAN,
    LATIN,
    NO_SCRIPT,
    has_japanese_kanji,
    script_at,
    vote,
)
from textbits.models.detector.word_cost import held_costs, locate_word, prefetch_common, write_costs

# In place of a column: the text has no language; a short cut could not tell; it saw a rare one;
# or its winner fits so badly that a larger sample would not help.
UNDETERMINED, UNDECIDED, RARE, MISFIT = -1, -2, -3, -4

FEWEST_SAMPLED = 4  # words
RECORDS_AHEAD = 256  # words are located until their records are so long, and then added up

_LONG_LEAD, _LONG_LEAD_OF_FEW = 4 * BIT, 10 * BIT  # in a text of few words, each matters more
_VOTE_EXPONENT = 4  # the odds of a second script are its votes over the winner's, to this power
_HIGHEST_CANDIDATE_EXCESS = 16 * BIT  # of the best candidate over all languages, for one word
# A hash or a code leaves scraps of letters: under a quarter of the bytes, and short.
_SCRAP_SHARE, _SCRAP_BYTES, _SCRAP_SLACK = 0.25, 4, 2

# A text of so few letters is a word of many languages by chance, so priors count three times.
_BRIEF_LETTERS = 4
MOST_CREDITED_WORDS = 24
_JAPANESE_KANJI = 6 * BIT  # off the start of Japanese, for a character that only it writes

# A second look takes so many words, and a runner-up within so much. A frequent word costs less.
_FEWEST_LOOKED_AT, _CLOSE, FREQUENT = 8, 36 * BIT, 14 * BIT

# A rare language's *chance* is the winner's score, with so much for each unknown word, less so much
# for every word, over the least prior of a rare group.
_GAIN_PER_UNKNOWN_WORD, _USUAL_EXCESS, _RARE_SLACK = 5 * BIT, 2 * BIT, 2 * BIT
# Its *gain* is on words that are dear to the winner, and an unknown word is taken to cost so much.
_DEAR, _UNKNOWN_COST = 13 * BIT, 25 * BIT
_LEAST_GAIN, _LEAST_GAIN_PER_WORD, _GAIN_PER_CHANCE = 13 * BIT, 0.3 * BIT, 0.35

_MOST_PICKED, _GOLDEN_STEP = 64, 40503  # words; and the golden ratio's part of 2 ** 16

# A text may be mixed if it has so many words, and some that are this foreign to the winner.
_FEWEST_MIXED_WORDS, _FOREIGN_EXCESS, _FEWEST_FOREIGN, _FOREIGN_SHARE = 8, 7 * BIT, 3, 0.025
_MIXED_EXCESS_PER_WORD, _MIXED_EXCESS_SLACK = 1.5, 16  # bits, over the whole text

_LONE_WORD_VOTES = 8  # of a Latin word, which is too little for a stretch of its own

_PROBES = 12  # characters
_FEWEST_PROBED_BYTES = 64

_WORDS_PER_SQUARED_STEP = 3.5  # a first sample is every second word of 16, or every fifth of 100
_LONGEST_STEP = 5  # or it could miss a paragraph in another language
# A sample is typical of its winner up to so many bits of excess per word and per root of the words,
# and so many more unknown words. The pairs are for a sample of all the words, and of some.
_TYPICAL_EXCESS, _TYPICAL_EXCESS_SPREAD = 1.3, 9
_TYPICAL_UNKNOWN_SLACK, _TYPICAL_SHORT_SHARE = (0.45, 0.28), 0.7
# The margin, in bits, that a sample must show. For a WARY winner, the last two count half again.
_MARGIN, _MARGIN_PER_UNKNOWN_WORD, _MARGIN_PER_EXCESS_BIT = (2, 20), 1.65, 0.37
_LITERAL_SAMPLE = 4, 0.45, (2, 9), 1.25, 0.25  # the like for a `literal` group
_CODE_CONFIDENCE = 0.5  # before the marks of code lower it

_temperature, _sample_probability = inline(temperature), inline(sample_probability)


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
    picked: I64  # the words to score in full
    records: I64  # needs RECORDS_AHEAD elements, and LONGEST_RECORD more per group
    costs: I32  # one word's, by column of the script
    scores: I32  # the text's, likewise
    frequent: I32  # the excess of its frequent words alone
    starts: I32
    fit: F64  # the `Fit` of the text that was last scored in full
    spellings: Grid[I64]  # see `no_spellings`


@inline
def choose_script(words: Words, tables: Tables, votes: I64) -> ScriptChoice:
    """Fill in the words' scripts, and choose the one with most votes that a candidate uses.

    `votes` is all zeros, before and after.
    """
    present = latin = 0  # one bit per script; the commonest votes, which a register adds sooner
    for i in range(words.size):
        start, end = words.offsets[at(i)], words.offsets[at(i + 1)]
        words.scripts[at(i)] = script = script_at(words.text, start, end)
        count = vote(script, end - start) >> (discount_of(words, i) * (script != HAN))
        if script > LATIN:
            votes[at(script)] += count
        else:
            latin += count
        present |= 1 << script
    if present >> LATIN == 1 and tables.scripts[LATIN, STANDING] != UNUSED and latin:
        return ScriptChoice(LATIN, 1.0, False)
    votes[LATIN] = latin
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
    return ScriptChoice(
        chosen, probability, words.size >= _FEWEST_MIXED_WORDS and second_most > _LONE_WORD_VOTES
    )


@inline
def discount_of(words: Words, i: int) -> int:
    """How many times the evidence of word `i` is halved."""
    return int(words.discounts[at(i)]) if len(words.discounts) else 0


@inline
def score_in_full(
    words: Words, script: int, tables: Tables, buffers: Buffers, rare: bool, thorough: bool
) -> Answer:
    """Score every word of a script, and leave the scores in `buffers`.

    Unless `rare`, the rare groups are consulted only if they have a chance. Unless `thorough`,
    words with a long lead are not spelled out, and of many words only some are scored, unless that
    leaves a close call.
    """
    first_group, usual_end, all_groups = tables.scripts[script, FIRST_GROUP : GROUPS_END + 1]
    first, end_group = (
        layout_of(tables, first_group).first_column,
        all_groups if rare else usual_end,
    )
    literal, lead = layout_of(tables, first_group).literal, EXCLUDED if thorough else _LONG_LEAD
    if words.size < FEWEST_SAMPLED and not thorough:
        lead = EXCLUDED if literal else _LONG_LEAD_OF_FEW
    most = words.size if thorough or literal else _MOST_PICKED
    picked, count = _pick(words, script, most, buffers.picked)
    while True:
        scores, groups = (
            buffers.scores[: columns_end(tables, end_group) - first],
            (first_group, end_group),
        )
        winner, fit = _score_groups(words, picked, groups, tables, buffers, scores, lead)
        if end_group < all_groups and _may_be_rare(script, winner, fit, tables, buffers):
            end_group = all_groups
        elif len(picked) < count and fit.second_look:
            most *= 4
            picked, count = _pick(words, script, most, buffers.picked)
        else:
            break
    for i in range(len(fit)):
        buffers.fit[i] = fit[i]
    if not fit.words:
        return Answer(UNDETERMINED, 0.0, False)
    languages = tables.columns[LANGUAGE, first:]
    confidence = posterior(scores, winner, languages, _temperature(int(fit.words)))
    fit = extrapolated(fit, count)
    mixed = fit.excess > _MIXED_EXCESS_PER_WORD * fit.words + _MIXED_EXCESS_SLACK
    mixed &= fit.words >= _FEWEST_MIXED_WORDS
    return Answer(first + winner, confidence * in_model_probability(fit), mixed)


@inline
def _pick(words: Words, script: int, most: int, picked: I64) -> tuple[I64, int]:
    """The indices of the script's words, or of about `most` of them; and the number of all.

    Codes are no words. The others are picked by the golden ratio, which no repetition can match.
    """
    count = size = 0
    for i in range(words.size):
        start, end = words.offsets[at(i)], words.offsets[at(i + 1)]
        if words.scripts[at(i)] == script and not has_digit(words.text, start, end):
            picked[at(count)], count, size = i, count + 1, size + end - start
    is_little = size < _SCRAP_SHARE * words.offsets[words.size] and script != HAN
    if is_little and size < _SCRAP_BYTES * count + _SCRAP_SLACK:
        return picked[:0], 0
    if 2 * count <= 3 * most:
        return picked[:count], count
    kept, limit = 0, (most << 16) // count
    for i in range(count):
        picked[at(kept)] = picked[at(i)]
        kept += (i * _GOLDEN_STEP) & 0xFFFF < limit
    return picked[:kept], count


@inline
def _may_be_rare(script: int, winner: int, fit: Fit, tables: Tables, buffers: Buffers) -> bool:
    """Could a language of a rare group beat the winner of the others?"""
    group, words = layout_of(tables, tables.scripts[script, FIRST_GROUP]), int(fit.words)
    chance = buffers.scores[winner] + _GAIN_PER_UNKNOWN_WORD * fit.unknown - _USUAL_EXCESS * words
    chance -= _RARE_SLACK + tables.scripts[script, RARE_PRIOR]
    if words < FEWEST_SAMPLED or winner >= group.width:
        return bool(chance >= 0)
    if _needs_rare(tables, script, group.first_column + winner):
        return True
    gain = _rare_gain(buffers.hashes[:words], group, winner, 1, tables, buffers)
    return bool(gain + _GAIN_PER_CHANCE * chance > _LEAST_GAIN + _LEAST_GAIN_PER_WORD * words)


@inline
def _rare_gain(
    hashes: I64, group: Layout, winner: int, fewest: int, tables: Tables, buffers: Buffers
) -> int:
    """The most that one rare language saves on the words that it lists and the winner finds dear.

    It is 0 unless there are `fewest` dear words. This uses up the hashes.
    """
    rare, dear = tables.scripts[group.script, USUAL_END : GROUPS_END + 1], 0
    for hashed in hashes:
        cost = min(held_costs(tables, group, np.uint64(hashed), winner)[1], _UNKNOWN_COST)
        hashes[at(dear)], buffers.records[at(dear)] = hashed, cost
        dear += cost >= _DEAR
    if dear < fewest:
        return 0
    for g in range(rare[0], rare[1]):
        for hashed in hashes[:dear]:
            prefetch(tables.keys, listed_bucket(layout_of(tables, g), np.uint64(hashed)))
    gains, most = buffers.costs, 0
    for g in range(rare[0], rare[1]):
        other = layout_of(tables, g)
        for column in range(0, other.width, LANES):
            store(gains, column, filled(0))
        for i in range(dear):
            bucket, found = find_listed(tables.keys, other, np.uint64(hashes[at(i)]))
            while found:
                column, cost, _ = unpack_listed(tables.keys[at(bucket + first_bit(found))])
                gains[at(column)] += max(buffers.records[at(i)] - cost, 0)
                most, found = max(most, gains[at(column)]), found & (found - 1)
    return most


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
    picked: I64,
    groups: tuple[int, int],
    tables: Tables,
    buffers: Buffers,
    scores: I32,
    long_lead: int,
) -> tuple[int, Fit]:
    """The winner among a range of groups, counted from their first column, and its fit.

    For `long_lead`, see `locate_word`.
    """
    main = layout_of(tables, groups[0])
    first = main.first_column
    for column in range(0, len(scores), LANES):
        store(scores, column, filled(0))
        store(buffers.frequent, column, filled(0))
    size = unknown = lone = cost = excess = scored = 0
    for place, i in enumerate(picked):
        start, end = words.offsets[at(i)], words.offsets[at(i + 1)]
        buffers.hashes[at(place)] = hashed = word_hash(words.text, start, end)
        for g in range(groups[0], groups[1]):
            prefetch(tables.keys, listed_bucket(layout_of(tables, g), hashed))
        size += end - start
        lone += end - start == 1 + (words.text[at(start)] >= 0x80)
    while scored < len(picked):
        written = read = 0
        while scored < len(picked) and written < RECORDS_AHEAD:
            i, hashed = picked[at(scored)], np.uint64(buffers.hashes[at(scored)])
            start, end, scored = words.offsets[at(i)], words.offsets[at(i + 1)], scored + 1
            buffers.records[at(written)], written = discount_of(words, i), written + 1
            for g in range(groups[0], groups[1]):
                group, record = layout_of(tables, g), buffers.records[at(written) :]
                written += locate_word(
                    words.text,
                    start,
                    end,
                    hashed,
                    tables,
                    group,
                    buffers.spellings,
                    record,
                    long_lead,
                )
        while read < written:
            discount, read, known = buffers.records[at(read)], read + 1, False
            for g in range(groups[0], groups[1]):
                group, record = layout_of(tables, g), buffers.records[at(read) :]
                costs = buffers.costs[at(group.first_column - first) :]
                length, listed = write_costs(record, tables, group, costs)
                read, known = read + length, known | listed
            in_candidates, in_any = _least_costs(buffers.costs[: len(scores)], tables, first)
            totals = buffers.frequent[: len(scores)] if in_candidates < FREQUENT else scores
            _add_excess(buffers.costs, in_candidates, discount, tables.columns[CAP, first:], totals)
            unknown, cost = unknown + (not known and not discount), cost + in_candidates
            excess += min(in_candidates - in_any, _HIGHEST_CANDIDATE_EXCESS) >> discount
    _add_starts(words, main, scored, tables, buffers, scores)
    winner = best_column(scores)
    looked = scored >= _FEWEST_LOOKED_AT and not main.literal and _margin(scores, winner) < _CLOSE
    if looked:
        for i in range(0, len(scores), LANES):
            store(scores, i, plus(load(scores, i), load(buffers.frequent, i)))
        winner = best_column(scores)
    excess += scores[winner] - buffers.starts[winner] - looked * buffers.frequent[winner]
    usual, rate = _usual_unknown_share(tables, first + winner), cost / BIT / max(size + scored, 1)
    fit = float(scored), excess / BIT, float(unknown), usual, float(lone), rate
    own = tables.columns[:, first + winner]
    return winner, Fit(*fit, 1.0 * (own[ROMANISED] * own[OBSCURITY] > 0), 1.0 * looked)


@inline
def _add_starts(
    words: Words, group: Layout, scored: int, tables: Tables, buffers: Buffers, scores: I32
) -> None:
    """Work out the starts, and add them and the frequent words' excess to the scores."""
    text, columns = words.text[: words.offsets[words.size]], tables.columns
    script, first = group.script, group.first_column
    letters = characters_in(words.text, 0, min(len(text), BLOCK))
    brief = script != HAN and not group.literal and letters <= _BRIEF_LETTERS
    kanji = script == HAN and not group.literal and has_japanese_kanji(text)
    for i in range(0, len(scores), LANES):
        start = _credited(tables, first + i, scored)
        if brief:
            start = plus(start, times(load(columns[OBSCURITY], first + i), filled(2)))
        if kanji:
            start = plus(start, times(load(columns[JAPANESE], first + i), filled(-_JAPANESE_KANJI)))
        store(buffers.starts, i, start)
        store(scores, i, plus(plus(load(scores, i), load(buffers.frequent, i)), start))


@inline
def _credited(tables: Tables, column: int, words: int) -> simd.Vector:
    """The prior costs from a column on, less the credits for so many words."""
    credits = times(load(tables.columns[CREDIT], column), filled(min(words, MOST_CREDITED_WORDS)))
    starts: simd.Vector = simd.minus(load(tables.columns[PRIOR], column), credits)
    return starts


@inline
def _margin(scores: I32, winner: int) -> int:
    """How far the runner-up is behind the winner."""
    return int(second_lowest(scores, winner) - scores[winner])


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
    costs: Grid[I32], tables: Tables, first: int, excess: Out[Grid[I32]], cheapest: Out[I64]
) -> None:
    """What `score_in_full` adds up, with one row per word and no discounts; and the least costs."""
    for word in range(len(costs)):
        cheapest[word] = _least_costs(costs[word], tables, first)[0]
        _add_excess(costs[word], cheapest[word], 0, tables.columns[CAP, first:], excess[word])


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
def take_sample(
    words: Words, whole: bool, tables: Tables, group: Layout, buffers: Buffers
) -> Sample:
    """Look up the script's words, or unless `whole` some at even steps, and prefetch all that
    `score_sample` will read.
    """
    size = 0
    for i in range(words.size):
        buffers.records[at(size)] = i
        size += (words.scripts[at(i)] == group.script) | group.literal
    step = 1
    for longer in range(2, _LONGEST_STEP + 1):
        step += not whole and size >= _WORDS_PER_SQUARED_STEP * longer**2
    common, others, short, place = 0, 0, 0, step >> 1
    while place < size:
        i = buffers.records[at(place)]
        start, end = words.offsets[at(i)], words.offsets[at(i + 1)]
        hashed = word_hash(words.text, start, end)
        index = find_common(tables.keys, group, hashed)
        # To spare a branch, the word is written to both lists, and one of them grows.
        buffers.common_rows[at(common)] = group.common_rows + index * group.width
        buffers.hashes[at(others)] = hashed
        counts = words.scripts[at(i)] == group.script
        common, others = common + (counts & (index >= 0)), others + (counts & (index < 0))
        short, place = short + (end - start <= 2), place + step
    for i in range(others):
        prefetch(tables.keys, listed_bucket(group, np.uint64(buffers.hashes[at(i)])))
    for i in range(common):
        prefetch_common(tables, group, buffers.common_rows[at(i)])
    return Sample(step, common, others, short)


@inline
def score_sample(
    sample: Sample, is_code: bool, tables: Tables, group: Layout, buffers: Buffers
) -> Answer:
    """The second short cut: score only the sampled words that the tables hold, spelling out none.

    The answer is UNDECIDED unless the sample is typical of the winner, and the winner is well
    ahead: the further for each unknown word, and the worse it fits the known ones. Code is typical
    of no language, and gets little confidence in any case, so it needs only a clear winner.
    """
    first, columns, scores = group.first_column, tables.columns, buffers.scores[: group.width]
    words = sample.common + sample.others
    for column in range(0, group.width, LANES):
        score, cap = _credited(tables, first + column, words), load(columns[CAP], first + column)
        for i in range(sample.common):
            score = plus(score, lesser(load(tables.rows, buffers.common_rows[at(i)] + column), cap))
        store(scores, column, score)
    unknown, best_leads = _subtract_leads(buffers.hashes[: sample.others], tables, group, scores)
    winner = best_column(scores)
    wary, partial = columns[WARY, first + winner], int(sample.step > 1)
    usual = _usual_unknown_share(tables, first + winner)
    is_strange = unknown >= words * (usual + _TYPICAL_UNKNOWN_SLACK[partial])
    has_rare = tables.scripts[group.script, RARE_PRIOR] < EXCLUDED
    if has_rare and unknown and (wary or (is_strange and not partial)):
        gain = _rare_gain(buffers.hashes[: sample.others], group, winner, 2, tables, buffers)
        if gain > _LEAST_GAIN + _LEAST_GAIN_PER_WORD * words:
            return Answer(RARE, 0.0, False)

    start = columns[PRIOR, first + winner]
    start -= columns[CREDIT, first + winner] * min(words, MOST_CREDITED_WORDS)
    margin, excess = _margin(scores, winner) / BIT, (scores[winner] + best_leads - start) / BIT
    needed = _MARGIN_PER_UNKNOWN_WORD * unknown + _MARGIN_PER_EXCESS_BIT * excess
    needed = _MARGIN[partial] + needed * (1 + wary / 2)
    known = words - unknown
    fits = excess <= _TYPICAL_EXCESS * known + _TYPICAL_EXCESS_SPREAD * math.sqrt(known)
    if not fits and not (is_code or group.literal):
        return Answer(MISFIT, 0.0, False)
    fits &= sample.short < _TYPICAL_SHORT_SHARE * words
    fits &= not _needs_rare(tables, group.script, first + winner)
    if group.literal:
        per_word, unknown_slack, margins, per_unknown_word, per_excess_bit = _LITERAL_SAMPLE
        fits, is_strange = excess < per_word * known + 1, unknown >= words * (usual + unknown_slack)
        needed = margins[partial] + per_unknown_word * unknown + per_excess_bit * excess
    if is_code and margin >= _MARGIN[1]:
        return Answer(first + winner, _CODE_CONFIDENCE, False)
    if not fits or is_strange or margin < needed:
        return Answer(UNDECIDED, 0.0, False)
    foreign = 0
    for i in range(sample.common):
        foreign += tables.rows[at(buffers.common_rows[at(i)] + winner)] >= _FOREIGN_EXCESS
    mixed = foreign * sample.step >= max(_FEWEST_FOREIGN, _FOREIGN_SHARE * words * sample.step)
    mixed &= words * sample.step >= _FEWEST_MIXED_WORDS
    confidence = HIGHEST_CONFIDENCE
    if margin < NEGLIGIBLE_BITS * SAMPLE_TEMPERATURE:
        confidence = posterior(scores, winner, columns[LANGUAGE, first:], SAMPLE_TEMPERATURE)
    confidence *= _sample_probability(words * sample.step, SAMPLE_DOUBT)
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
