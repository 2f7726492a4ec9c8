"""From texts to their languages. This is the path of a text through `detect` and `detect_many`:

1. If it is long, and a `glimpse` of it does not settle it, `excerpts` keeps 8 KB of it.
2. `_screen` cleans it. The rare text that also needs unmasking or normalising goes back to Python,
   through `prepare`, and starts again.
3. `_read` cuts it into words, and has the words vote for a script.
4. `_decide` rereads the words, and scores them in each language of that script. The lowest score
   wins. If some words are foreign to the winner, `shares` finds its part of the text.

Short cuts end most texts early: a decisive script, or a twin earlier in the batch, in step 2; a
sample of the words, and the languages of the first group alone, in step 4. `thorough=True` takes
none that could change an answer, and the tests hold them to its answers.
"""

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from textbits.core.arrays import F64, I32, I64, U8, U32, Bools, Grid, Out, aligned_zeros, largest
from textbits.core.intrinsics import BLOCK, at, choose, prefetch
from textbits.core.jit import inline, kernel
from textbits.core.masks import PADDING, padded
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.core.table import Table
from textbits.models.detector.candidates import Codes, Priors, matching, prior_costs
from textbits.models.detector.confidence import (
    HIGHEST_CONFIDENCE,
    Fit,
    prose_probability,
    temperature,
)
from textbits.models.detector.glimpse import LONG, glimpses, stands
from textbits.models.detector.model import (
    BIT,
    EXCLUDED,
    FIRST_GROUP,
    LANGUAGE,
    LAST_RESORT,
    NO_LANGUAGE,
    OBSCURITY,
    PRIOR,
    STANDING,
    USUAL_END,
    WIDEST_GROUP,
    Model,
    Tables,
    layout_of,
)
from textbits.models.detector.prepare import (
    CODE_MARK,
    LONGEST_TEXT,
    NOISE,
    Characters,
    clean,
    count_code_marks,
    excerpts,
    has_digit,
    mixes_alphabets,
    needs_normalising,
    prepare,
    rules,
    survey,
)
from textbits.models.detector.reread import Reread, Tokens, may_differ, reread
from textbits.models.detector.scripts import LATIN, NO_SCRIPT
from textbits.models.detector.shares import SET_ASIDE, share_out
from textbits.models.detector.text_score import (
    FEWEST_SAMPLED,
    RARE,
    UNDECIDED,
    UNDETERMINED,
    Answer,
    Buffers,
    Sample,
    ScriptChoice,
    Words,
    choose_script,
    column_by_script,
    score_in_full,
    score_sample,
    take_sample,
)
from textbits.models.detector.twins import twin_of, twin_table
from textbits.models.detector.word_cost import LONGEST_RECORD, no_spellings, prefetch_word
from textbits.tokens.scanner import scan_words

_UNPREPARED = -5  # in place of a column: the text must go through `prepare` first
_TWIN = -6  # likewise: it has the answer of an earlier text
_PREPARED, _THOROUGH, _NO_SHARES = 1, 2, 4  # the bits of the kernel's mode
_SHORT_MESSAGE = 50  # bytes: in so few, a name can outweigh the rest of a sample
_LONGEST_REREAD_FOR_SHARES = 400  # bytes: in more, names are too small a part to matter
_LEAST_RESORT_CONFIDENCE = 0.5
_REMEMBERED_CHOICES = 64
_MOST_SHARES = 8
_CODE = 0.1  # a text that is less likely to be prose is not split

# The rows of the workspace's arrays. Two texts are in hand at once, so some come in pairs.
_WORDS, _REREAD, _TEXT_ROWS = 0, 2, 3
_OFFSETS, _STARTS, _SCRIPTS, _COMMON_ROWS, _HASHES = 0, 2, 4, 6, 8
_RECORDS, _VOTES, _BOUNDS, _REREAD_OFFSETS, _DISCOUNTS, _PICKED, _NUMBER_ROWS = range(10, 17)
_SCORES, _COSTS, _FREQUENT_EXCESS, _FIRST_SCORES, _COST_ROWS = range(5)


class Predictions(NamedTuple):
    """For each text: the model's winning column or UNDETERMINED, the confidence, and the share."""

    columns: Out[I64]
    confidence: Out[F64]
    share: Out[F64]

    @classmethod
    def empty(cls, size: int) -> "Predictions":
        """Room for so many texts."""
        return cls(np.empty(size, np.int64), np.empty(size), np.empty(size))

    def put(self, indices: I64, others: "Predictions") -> None:
        """Replace the predictions of some texts."""
        for column, values in zip(self, others, strict=True):
            column[indices] = values


class Scored(NamedTuple):
    """A text's score and start in each column of its script, and the winner's fit."""

    scores: I32
    starts: I32
    fit: Fit


class _Workspace(NamedTuple):
    """The kernel's memory, in few arrays, since passing each one costs a short text time."""

    text: Out[Grid[U8]]
    numbers: Out[Grid[I64]]
    costs: Out[Grid[I32]]
    fit: Out[F64]
    spellings: Out[Grid[I64]]


class _ThreadMemory(threading.local):
    """Kept between calls, so that one short text costs no allocation."""

    def __init__(self, model: Model) -> None:
        numbers = 3 * LONGEST_TEXT // 2 + LONGEST_RECORD * len(model.groups)
        self.workspace = _Workspace(
            aligned_zeros((_TEXT_ROWS, 3 * LONGEST_TEXT + PADDING), np.uint8),
            np.zeros((_NUMBER_ROWS, numbers), np.int64),
            aligned_zeros((_COST_ROWS, len(model.varieties) + WIDEST_GROUP), np.int32),
            np.zeros(len(Fit._fields)),
            no_spellings(),
        )
        self.characters = Characters(rules().table, rules().pairs, rules().elisions)
        data, offsets = np.zeros(LONGEST_TEXT + PADDING, np.uint8), np.zeros(2, np.int64)
        found = Predictions.empty(1)
        # For one text: memoryviews, which Python reads and writes faster, and the arguments.
        views = data.data, offsets.data, *(column.data for column in found)
        batch = _Batch(data, offsets, np.zeros(1, np.int64), twin_table(1))
        arguments = batch, found, self.workspace, self.characters
        self.single: tuple[Any, ...] = *views, arguments


class Predictor:
    """A model with one choice of candidates and priors. Threads may share it."""

    def __init__(
        self, model: Model, priors: Grid[I32] | None = None, memory: _ThreadMemory | None = None
    ) -> None:
        self.model = model
        self.tables = model.tables if priors is None else model.tables_with(priors)
        self._memory = memory or _ThreadMemory(model)
        self._choices: dict[object, Predictor] = {}
        # Where only romanised candidates use Latin letters, English would pass for one of them.
        is_last_resort = priors is not None and self.tables.scripts[LATIN, STANDING] == LAST_RESORT
        self._among_all = Predictor(model) if is_last_resort else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self.model, self.tables.columns[: OBSCURITY + 1])

    def among(self, languages: Codes | None, priors: Priors | None) -> "Predictor":
        """The model with these candidates and priors. Loops repeat them, so they are remembered."""
        if languages is None and priors is None:
            return self
        if isinstance(languages, Iterable) and not isinstance(languages, str):
            languages = tuple(languages)
        choice = languages, tuple(priors.items()) if isinstance(priors, Mapping) else priors
        try:
            return self._choices[choice]
        except (KeyError, TypeError):  # `prior_costs` refuses whatever cannot be hashed
            chosen = Predictor(self.model, prior_costs(self.model, languages, priors), self._memory)
        if len(self._choices) >= _REMEMBERED_CHOICES:
            self._choices.clear()
        self._choices[choice] = chosen
        return chosen

    def matching(self, codes: Codes) -> Bools:
        """For each column, and last for UNDETERMINED: is it an answer that the codes ask for?"""
        return matching(self.model, codes)

    def predict(self, texts: Strings, thorough: bool = False) -> Predictions:
        """The language of each text, on the calling thread."""
        if thorough:
            return self._run(prepare(excerpts(texts)).texts, _PREPARED | _THOROUGH)[0]
        if len(texts.data) <= LONG or texts.lengths.max() <= LONG:
            return self.predict_whole(texts)
        long, windows = glimpses(texts)
        glimpsed, found = self.predict_whole(windows), Predictions.empty(len(texts))
        found.put(long, glimpsed)
        others = np.setdiff1d(np.arange(len(texts)), long[stands(glimpsed.confidence)], True)
        rest = take(texts, others) if len(others) < len(texts) else texts
        found.put(others, self.predict_whole(rest))
        return found

    def predict_one(self, text: bytes) -> tuple[int, float, float]:
        """`predict` for one text, with as little Python as can be."""
        if len(text) > LONG and len(windows := glimpses(Strings.one(text))[1]):
            glimpsed = self._predict_one_whole(windows.data.tobytes())
            if stands(glimpsed[1]):
                return glimpsed
        return self._predict_one_whole(text)

    def _predict_one_whole(self, text: bytes) -> tuple[int, float, float]:
        size = len(text)
        if size <= LONGEST_TEXT and self._among_all is None:
            data, offsets, columns, confidence, share, arguments = self._memory.single
            data[:size], offsets[1] = text, size
            self._kernel(*arguments, self.tables, 0)
            if columns[0] != _UNPREPARED:
                return columns[0], confidence[0], share[0]
            found = self._run(prepare(Strings.one(text)).texts, _PREPARED)[0]
        else:
            found = self.predict_whole(Strings.one(text))
        return int(found.columns[0]), float(found.confidence[0]), float(found.share[0])

    def scores(self, text: bytes, thorough: bool = True) -> Scored:
        """A column that was not scored has EXCLUDED, and a sample has a fit of no words."""
        workspace, mode = self._memory.workspace, _PREPARED | _THOROUGH * thorough | _NO_SHARES
        workspace.fit[:], workspace.costs[_SCORES] = 0, EXCLUDED
        self._run(prepare(excerpts(Strings.one(text))).texts, mode)
        scores, starts = workspace.costs[[_SCORES, _FIRST_SCORES]]
        return Scored(scores, starts, Fit(*workspace.fit.tolist()))

    def shares(self, text: bytes) -> dict[str, float]:
        """Each language's part of a text: the answer's, then likewise for the rest."""
        shares: dict[str, float] = {}
        left, texts, workspace = 1.0, excerpts(Strings.one(text)), self._memory.workspace
        for _ in range(_MOST_SHARES):
            found, size = self._run(texts, 0)
            if found.columns[0] == _UNPREPARED:
                found, size = self._run(prepare(texts).texts, _PREPARED)
            language, share = self.model.labels[found.columns[0]][0], float(found.share[0])
            if language == NO_LANGUAGE:
                break
            shares[language], left = shares.get(language, 0) + left * share, left * (1 - share)
            if share == 1:
                break
            rows, size = (_REREAD, _REREAD_OFFSETS) if size > 0 else (_WORDS, _OFFSETS), abs(size)
            words = Strings(workspace.text[rows[0]], workspace.numbers[rows[1], : size + 1])
            rest = np.flatnonzero(workspace.numbers[_SCRIPTS, :size] & SET_ASIDE)
            texts = excerpts(Strings.of([" ".join(take(words, rest).tolist())]))
        return dict(sorted(shares.items(), key=lambda each: -each[1]))

    def rank(self, text: bytes) -> tuple[I64, F64]:
        """One text's column, then the best of each other candidate in its script.

        With them come their confidences.
        """
        winner, confidence, _ = self.predict_one(text)
        if winner == UNDETERMINED:
            return np.array([winner]), np.zeros(1)
        script = self.model.script_columns[self.model.script_of(winner)]
        candidates = np.flatnonzero(self.candidates[script])
        scores, _, fit = self.scores(text)
        scores, columns = scores[candidates], script.start + candidates
        languages = self.tables.columns[LANGUAGE, columns]
        best = {self.tables.columns[LANGUAGE, winner]: winner}  # by language
        for i in largest(-scores, None).tolist():
            best.setdefault(languages[i], columns[i])
        odds = np.exp2((scores.min() - scores) / BIT / temperature(int(fit.words)))
        own, *others = np.bincount(languages, odds)[list(best)]
        # The others stand to the winner as their odds do, within what its confidence leaves.
        scale = min(confidence / max(own, *others, 1), (1 - confidence) / max(sum(others), 1e-300))
        chances = np.array([confidence, *(scale * other for other in others)])
        order = largest(chances, None)
        return np.array(list(best.values()))[order], chances[order]

    @cached_property
    def candidates(self) -> Bools:
        """For each column: is it a language that may be the answer?"""
        columns = self.tables.columns
        found: Bools = (columns[PRIOR] < EXCLUDED) & (columns[LANGUAGE] >= 0)
        return found

    def table(self, columns: I64, confidence: F64, share: F64 | None = None) -> Table:
        """Predictions as the columns `language`, `script`, `confidence` and, if given, `share`."""
        language = self.model.language_codes.take(columns)
        script = self.model.script_codes.take(columns)
        found = {"language": language, "script": script, "confidence": confidence}
        return Table(found if share is None else found | {"share": share})

    @cached_property
    def _kernel(self) -> Callable[..., int]:
        return _predict.compile()

    def predict_whole(self, texts: Strings) -> Predictions:
        """`predict`, with no glimpses."""
        texts = excerpts(texts)
        found = self._run(texts, 0)[0]
        (again,) = (found.columns == _UNPREPARED).nonzero()
        if len(again):
            found.put(again, self._run(prepare(take(texts, again)).texts, _PREPARED)[0])
        return found

    def _run(self, texts: Strings, mode: int) -> tuple[Predictions, int]:
        texts = excerpts(texts) if mode & _PREPARED else texts  # preparing can lengthen a text
        found, memory = Predictions.empty(len(texts)), self._memory
        notes, twins = np.empty(len(texts), np.int64), twin_table(len(texts))
        batch = _Batch(padded(texts.data), texts.offsets, notes, twins)
        arguments = found, memory.workspace, memory.characters, self.tables, mode
        words = self._kernel(batch, *arguments)
        if self._among_all is not None:
            latin = self.model.script_columns["Latn"]
            (rows,) = ((found.columns >= latin.start) & (found.columns < latin.stop)).nonzero()
            others = self._among_all._run(take(texts, rows), mode)[0].columns if len(rows) else rows
            rows = rows[(others < 0) | ~self.candidates[np.maximum(others, 0)]]
            found.columns[rows], found.confidence[rows], found.share[rows] = UNDETERMINED, 0, 0
        return found, words


class _Batch(NamedTuple):
    """Padded texts that the kernel may write over, a note for each, and a `twin_table`."""

    data: Out[U8]
    offsets: I64
    notes: Out[I64]  # a text's `survey`, or the index of its twin
    twins: Out[I64]


class _Document(NamedTuple):
    """What `_read` found. If the `column` is UNDECIDED, the words wait in the workspace."""

    column: int
    words: int
    choice: ScriptChoice
    sample: Sample  # with a step of 0 if none was taken


@kernel
def _predict(
    batch: _Batch,
    found: Predictions,
    workspace: _Workspace,
    characters: Characters,
    tables: Tables,
    mode: int,
) -> int:
    """Predict each text, and return the number of words in the last, negated unless reread.

    Reading runs one text ahead of deciding, which gives the rows that it prefetches time to arrive.
    The two take turns at the pairs of the workspace's rows.
    """
    texts, spare = len(batch.notes), workspace.text[_REREAD]
    for i in range(texts):
        found.columns[i], batch.notes[i] = _screen(batch, i, characters.table, tables, mode, spare)
        found.confidence[i], found.share[i] = HIGHEST_CONFIDENCE, 1.0
    current = following = _settled(UNDETERMINED)
    waiting, turn, words = -1, 0, 0
    for i in range(texts + 1):
        if i < texts:
            if found.columns[i] != UNDECIDED:
                continue
            text, length = _text(batch, i)
            following = _read(text, length, turn, workspace, characters, tables, mode)
            found.columns[i] = following.column
        turn ^= 1
        if current.column == UNDECIDED:
            text, length = _text(batch, waiting)
            column, confidence, share, words = _decide(
                text,
                length,
                batch.notes[waiting],
                current,
                turn,
                workspace,
                characters,
                tables,
                mode,
            )
            found.columns[waiting] = column
            found.confidence[waiting], found.share[waiting] = confidence, share
        current, waiting = following, i
    for i in range(texts):
        source = at(choose(found.columns[i] == _TWIN, batch.notes[i], i))
        found.columns[i] = column = found.columns[source]
        found.confidence[i] = found.confidence[source] * (column >= 0)
        found.share[i] = found.share[source] * (column >= 0)
    return words


@inline
def _text(batch: _Batch, i: int) -> tuple[U8, int]:
    """A padded text and its size."""
    return batch.data[batch.offsets[at(i)] :], batch.offsets[at(i + 1)] - batch.offsets[at(i)]


@inline
def _screen(
    batch: _Batch, i: int, table: U32, tables: Tables, mode: int, spare: U8
) -> tuple[int, int]:
    """Clean a text. Return its column, if that can be told without scanning, and its note."""
    (text, length), signs = _text(batch, i), CODE_MARK
    if not mode & _PREPARED:
        signs = survey(text, length)
        if signs & NOISE:
            clean(text, length, signs, table)
        if mixes_alphabets(text, length):
            return _UNPREPARED, signs
    column = UNDECIDED if mode & _THOROUGH else column_by_script(text[:length], table, tables)
    if column != UNDECIDED:
        return column, signs
    twin = twin_of(text, length, i, signs & CODE_MARK, batch.twins, spare)
    return choose(twin == i, UNDECIDED, _TWIN), choose(twin == i, signs, twin)


@inline
def _read(
    text: U8,
    length: int,
    turn: int,
    workspace: _Workspace,
    characters: Characters,
    tables: Tables,
    mode: int,
) -> _Document:
    """Cut a text into words, choose its script, and take the first sample of the words."""
    prefetch(text, length + BLOCK)  # the next text
    prefetch(text, length + 2 * BLOCK)
    size, unstable = _scan(text[:length], turn, workspace, characters)
    if unstable and not mode & _PREPARED and needs_normalising(text[:length], characters.table):
        return _settled(_UNPREPARED)
    words = _words(workspace, turn, size)
    choice, sample = choose_script(words, tables, workspace.numbers[_VOTES]), Sample(0, 0, 0, 0)
    if choice.script == NO_SCRIPT:
        return _settled(UNDETERMINED)
    first_group = tables.scripts[choice.script, FIRST_GROUP]
    sampled = size >= FEWEST_SAMPLED and tables.scripts[choice.script, USUAL_END] == first_group + 1
    group = layout_of(tables, first_group)
    if (
        sampled
        and not mode & _THOROUGH
        and (group.literal or length >= _SHORT_MESSAGE or not may_differ(text, length))
    ):
        sample = take_sample(words, False, tables, group, _buffers(workspace, turn))
    elif size < FEWEST_SAMPLED:
        for i in range(size):
            start, end = words.offsets[i], words.offsets[i + 1]
            if words.scripts[i] == choice.script and not has_digit(words.text, start, end):
                prefetch_word(words.text, start, end, tables, group, workspace.spellings)
    return _Document(UNDECIDED, size, choice, sample)


@inline
def _decide(
    text: U8,
    length: int,
    signs: int,
    document: _Document,
    turn: int,
    workspace: _Workspace,
    characters: Characters,
    tables: Tables,
    mode: int,
) -> tuple[int, float, float, int]:
    """A text's column, confidence and share, and its number of words.

    Try the first sample, then a sample of all the words, and then score the text in full.
    """
    words, buffers = _words(workspace, turn, document.words), _buffers(workspace, turn)
    choice, sample, answer = document.choice, document.sample, Answer(UNDECIDED, 0.0, False)
    group = layout_of(tables, tables.scripts[choice.script, FIRST_GROUP])
    prose = 1.0
    if signs & CODE_MARK:
        prose = prose_probability(count_code_marks(text, length), document.words)
    is_code = prose < _CODE and not group.literal
    while sample.step:
        answer = score_sample(sample, is_code, tables, group, buffers)
        if answer.column != UNDECIDED or sample.step == 1:
            break
        sample = take_sample(words, True, tables, group, buffers)

    share, sampled, thorough = 1.0, answer.column >= 0, mode & _THOROUGH != 0
    if not sampled:
        if not group.literal and (thorough or may_differ(text, length)):
            words = _reread(text[:length], document.words, turn, workspace, characters, tables)
            choice = choose_script(words, tables, workspace.numbers[_VOTES])
        if choice.script == NO_SCRIPT:
            return UNDETERMINED, 0.0, 0.0, 0
        rare = thorough or answer.column == RARE
        answer = score_in_full(words, choice.script, tables, buffers, rare, thorough)
    if (answer.mixed or choice.mixed) and answer.column >= 0 and not (is_code or mode & _NO_SHARES):
        if (
            not len(words.discounts)
            and length < _LONGEST_REREAD_FOR_SHARES
            and may_differ(text, length)
        ):
            words = _reread(text[:length], document.words, turn, workspace, characters, tables)
            choose_script(words, tables, workspace.numbers[_VOTES])
        answer, share = share_out(
            words, choice.script, answer, sampled or group.literal != 0, tables, buffers
        )

    confidence = answer.confidence * min(choice.probability, share) * prose
    is_decoy = answer.column >= 0 and tables.columns[LANGUAGE, answer.column] < 0
    is_last_resort = tables.scripts[choice.script, STANDING] == LAST_RESORT
    if is_decoy or (is_last_resort and confidence < _LEAST_RESORT_CONFIDENCE):
        return UNDETERMINED, 0.0, 0.0, 0
    return answer.column, confidence, share, words.size if len(words.discounts) else -words.size


@inline
def _scan(text: U8, turn: int, workspace: _Workspace, characters: Characters) -> tuple[int, bool]:
    """The number of tokens, and whether a character was unstable."""
    numbers, (table, pairs, elisions) = workspace.numbers, characters
    byte_bounds, word_bounds = numbers[_BOUNDS][:2], numbers[_BOUNDS][2:4]  # of a batch of one
    byte_bounds[1] = len(text)
    folded, offsets = workspace.text[_WORDS + turn], numbers[_OFFSETS + turn]
    starts, ends = numbers[_STARTS + turn], numbers[_BOUNDS][:0]
    unstable = scan_words(
        text, byte_bounds, table, pairs, elisions, folded, offsets, word_bounds, starts, ends
    )
    return word_bounds[1], unstable != 0


@inline
def _reread(
    text: U8, size: int, turn: int, workspace: _Workspace, characters: Characters, tables: Tables
) -> Words:
    numbers = workspace.numbers
    scanned = _words(workspace, turn, size)
    tokens = Tokens(scanned.text, scanned.offsets, numbers[_STARTS + turn, :size])
    folded, offsets = workspace.text[_REREAD], numbers[_REREAD_OFFSETS]
    words = Reread(folded, offsets, numbers[_DISCOUNTS], numbers[_PICKED])
    size = reread(text, tokens, characters.table, tables, words)
    return Words(folded, offsets, scanned.scripts, words.discounts, size)


@inline
def _settled(column: int) -> _Document:
    return _Document(column, 0, ScriptChoice(NO_SCRIPT, 0.0, False), Sample(0, 0, 0, 0))


@inline
def _words(workspace: _Workspace, turn: int, size: int) -> Words:
    text, numbers = workspace.text[_WORDS + turn], workspace.numbers
    offsets, scripts = numbers[_OFFSETS + turn], numbers[_SCRIPTS + turn]
    return Words(text, offsets, scripts, numbers[_DISCOUNTS][:0], size)


@inline
def _buffers(workspace: _Workspace, turn: int) -> Buffers:
    numbers, costs = workspace.numbers, workspace.costs
    common_rows, hashes = numbers[_COMMON_ROWS + turn], numbers[_HASHES + turn]
    by_column = costs[_COSTS], costs[_SCORES], costs[_FREQUENT_EXCESS], costs[_FIRST_SCORES]
    return Buffers(
        common_rows,
        hashes,
        numbers[_PICKED],
        numbers[_RECORDS],
        *by_column,
        workspace.fit,
        workspace.spellings,
    )
