"""The inverted index: for each term, the documents that hold it, how often, and where.

A posting is one term in one document. Counts and positions are packed as little-endian numbers of
`width` bytes, as few as the longest document needs. Beside each position is the variant: which form
of the term stands there. Each posting sums up its variants in a byte, with `variant_bit`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F64, I32, I64, U8, U32, Array, Bools, Grid, Out, offsets_of, steps
from textbits.core.container import Saved
from textbits.core.errors import TextbitsError
from textbits.core.executor import each, thread_count
from textbits.core.intrinsics import at, load64, prefetch
from textbits.core.jit import inline, kernel
from textbits.core.rows import Rows
from textbits.search.lexicon import Lexicon

LARGEST = (1 << 31) - 1  # documents in an index, and tokens in a document
PADDING = 8  # bytes after packed numbers, since `number_at` reads eight at once

SHARED_VARIANT = 7  # this variant and all later ones have the same bit

_SKIP = 16  # postings between two whose first position is recorded
_STEP = 1 << 24  # postings between two chances for Ctrl-C
_MOST_THREADS = 4  # each has a cursor for every term
_TOKENS_PER_THREAD = 1 << 17  # fewer take less time than starting it
_LAST_DOCUMENT, _POSTING, _POSITION, _COUNT = range(4)  # the columns of a cursor

# The first fields of `Postings`, from which the rest follow.
Inverted = tuple[I64, I32, U8, U8, int, U8, int, U8]


class Postings(NamedTuple):
    """Term `t` has the postings from `offsets[t]` to `offsets[t + 1]`, by rising document."""

    offsets: I64
    documents: I32  # one per posting
    counts: U8  # one packed number per posting
    positions: U8  # one packed number per token, posting after posting
    width: int
    variants: U8  # one packed number per token
    variant_width: int  # 0 in a literal index, which has neither these nor their bits
    variant_bits: U8  # one per posting
    skips: I64  # where the positions of every 16th posting start
    position_offsets: I64  # where those of each term start
    lengths: Grid[U32]  # each document's tokens: a row without stop words, and a row with them
    is_stop_word: Bools  # one per term

    @classmethod
    def of(cls, inverted: Inverted, is_stop_word: Bools, size: int) -> "Postings":
        """Complete what `invert` gave for `size` documents."""
        return _completed(inverted, is_stop_word, size)[0]

    @classmethod
    def from_saved(cls, saved: Saved, lexicon: Lexicon, size: int) -> "Postings":
        """Read and check what `to_arrays` wrote."""
        is_stop_word, variant_width = lexicon.is_stop_word, _variant_width(lexicon)
        documents = saved.array("documents", np.int32, below=size)
        offsets = saved.offsets("firsts", len(documents), len(is_stop_word))
        saved.require(np.diff(offsets).all(), "terms")
        counts, positions = saved.array("counts", np.uint8), saved.array("places", np.uint8)
        width = (len(counts) - PADDING) // len(documents) if len(documents) else 1
        saved.require(1 <= width <= 4 and len(counts) == len(documents) * width + PADDING, "counts")
        variants, bits = np.zeros(PADDING, np.uint8), np.zeros(0, np.uint8)
        if variant_width:
            variants = saved.array("variants", np.uint8)
            bits = saved.array("variant_bits", np.uint8, len(documents))
        inverted = offsets, documents, counts, positions, width, variants, variant_width, bits
        postings, in_order = _completed(inverted, is_stop_word, size)
        saved.require(in_order, "postings")
        tokens = int(postings.position_offsets[-1])
        saved.require(postings.lengths[1].sum() == tokens, "counts")
        saved.require(len(positions) == tokens * width + PADDING, "places")
        saved.require(len(variants) == tokens * variant_width + PADDING, "variants")
        return postings

    def to_arrays(self) -> dict[str, Array]:
        """The arrays to save."""
        offsets, documents, counts, positions = self[:4]
        arrays: dict[str, Array] = {"firsts": offsets, "documents": documents}
        arrays |= {"counts": counts, "places": positions}
        variants = {"variants": self.variants, "variant_bits": self.variant_bits}
        return arrays | variants if self.variant_width else arrays

    @property
    def size(self) -> int:
        """The number of documents."""
        return len(self.lengths[0])

    def frequencies(self, term: int) -> tuple[int, int]:
        """`frequencies`, outside a kernel."""
        firsts, positions = self.offsets.item, self.position_offsets.item
        return firsts(term + 1) - firsts(term), positions(term + 1) - positions(term)

    def terms_in(self, document: int) -> tuple[I64, I64]:
        """A document's terms, and the count of each."""
        postings = np.flatnonzero(self.documents == document)
        digits = self.counts[:-PADDING].reshape(-1, self.width)[postings]
        terms = self.offsets.searchsorted(postings, "right") - 1
        return terms, digits @ 256 ** np.arange(self.width)

    def squared_norms(self, weights: F64) -> F64:
        """The sum of (count * its term's weight)² in each document, shaped like `lengths`."""
        sums = np.zeros(self.lengths.shape)
        for start, stop in steps(self.offsets, _STEP):
            _add_squares(self, start, stop, weights, sums)
        return sums.cumsum(axis=0)

    def to_rows(self, lexicon: Lexicon) -> Rows:
        """The documents as they were before `invert`."""
        offsets, forms = offsets_of(self.lengths[1]), lexicon.forms_of_term
        tokens = np.zeros(offsets[-1], np.int32)
        for start, stop in steps(self.offsets, _STEP):
            _write_tokens(self, start, stop, forms.ids, forms.offsets, offsets, tokens)
        return Rows(tokens, offsets)


class _Outputs(NamedTuple):
    """What `invert` writes: see `Postings`."""

    documents: Out[I32]
    counts: Out[U8]
    positions: Out[U8]
    width: int
    variants: Out[U8]
    variant_width: int
    variant_bits: Out[U8]


def invert(blocks: Sequence[Rows], lexicon: Lexicon, threads: int | None) -> Inverted:
    """The postings of documents that are rows of forms, by a counting sort.

    Each thread takes a run of blocks. A first sweep measures its share of each term's postings, and
    a second writes them.
    """
    firsts = offsets_of(np.array([len(block) for block in blocks], np.int64))
    longest = max((int(block.lengths.max(initial=0)) for block in blocks), default=0)
    if max(firsts[-1], longest) > LARGEST:
        raise TextbitsError(
            f"An index holds at most {LARGEST:,} documents of as many tokens. Split the corpus."
        )
    worth = sum(len(block.ids) for block in blocks) // _TOKENS_PER_THREAD
    workers = max(min(thread_count(threads), _MOST_THREADS, len(blocks), worth), 1)
    shares = np.array_split(np.arange(len(blocks)), workers)
    terms, variant_width = len(lexicon), _variant_width(lexicon)
    cursors = np.zeros((workers, terms, 4), np.int64)
    forms = np.column_stack([lexicon.term_of_form, lexicon.variant_of_form])

    def sweep(width: int, postings: int, tokens: int) -> _Outputs:
        counts, positions = (np.zeros(n * width + PADDING, np.uint8) for n in (postings, tokens))
        variants = np.zeros(tokens * variant_width + PADDING, np.uint8)
        bits = np.zeros(postings if variant_width else 0, np.uint8)
        documents = np.empty(postings, np.int32)
        outputs = _Outputs(documents, counts, positions, width, variants, variant_width, bits)

        def work(worker: int) -> None:
            for b in shares[worker].tolist():
                block, first = blocks[b], int(firsts[b])
                _scatter(block.ids, block.offsets, first, forms, cursors[worker], outputs)

        cursors[:, :, _LAST_DOCUMENT] = -1
        each(work, range(workers), workers)
        return outputs

    sweep(0, 0, 0)
    document_frequency = cursors[:, :, _POSTING].sum(axis=0)
    totals = []
    for column in (_POSTING, _POSITION):  # from the size of each share to where it starts
        starts = offsets_of(cursors[:, :, column].T.ravel())
        cursors[:, :, column] = starts[:-1].reshape(terms, workers).T
        totals.append(int(starts[-1]))
    return offsets_of(document_frequency), *sweep(_width(longest), *totals)


def _width(largest: int) -> int:
    return max(-(-largest.bit_length() // 8), 1)


def _variant_width(lexicon: Lexicon) -> int:
    return 0 if lexicon.keys is None else _width(lexicon.most_variants)


def _completed(inverted: Inverted, is_stop_word: Bools, size: int) -> tuple[Postings, bool]:
    """The postings, and whether each term's documents rise, with no count of 0."""
    offsets, documents = inverted[:2]
    skips = np.empty(len(documents) // _SKIP + 1, np.int64)
    sums = skips, np.zeros(len(offsets), np.int64), np.zeros((2, size), np.uint32)
    postings = Postings(*inverted, *sums, is_stop_word)
    in_order = all(_add_counts(postings, a, b, *sums) for a, b in steps(offsets, _STEP))
    postings.lengths[1] += postings.lengths[0]
    return postings, in_order


@inline
def number_at(packed: U8, i: int, width: int) -> int:
    """Count or position number `i`."""
    return int(np.int64(load64(packed, i * width)) & ((1 << 8 * width) - 1))


@inline
def set_number(packed: U8, i: int, width: int, value: int) -> None:
    """Write number `i`, and no byte beside it: another thread may own that."""
    packed[at(i * width)] = value
    if width > 1:
        packed[at(i * width + 1)] = value >> 8
        if width > 2:
            packed[at(i * width + 2)] = value >> 16
            packed[at(i * width + width - 1)] = value >> 8 * (width - 1)


@inline
def frequencies(postings: Postings, term: int) -> tuple[int, int]:
    """A term's document frequency, and its occurrences in all."""
    offsets, positions = postings.offsets, postings.position_offsets
    return offsets[at(term + 1)] - offsets[at(term)], positions[at(term + 1)] - positions[at(term)]


@inline
def _seek(documents: Array, low: int, high: int, document: int) -> int:
    """The last posting from `low` up to `high` that is not past a document, else `low`."""
    size = high - low
    while size > 1:
        half = size >> 1
        low += half * (documents[at(low + half)] <= document)
        size -= half
    return low


@inline
def count_before(values: Array, value: int) -> int:
    """How many of some sorted values are less than this one."""
    last = _seek(values, 0, len(values), value - 1)
    return last + (last < len(values) and values[at(last)] < value)


@inline
def gallop(documents: I32, low: int, high: int, document: int) -> int:
    """`_seek` for a document that is probably not far on."""
    step = 8
    while low + step < high and documents[at(low + step)] <= document:
        low, step = low + step, 2 * step
    return _seek(documents, low, min(low + step, high), document)


@kernel
def seek_all(documents: I32, start: int, stop: int, wanted: I32, found: Out[I64]) -> None:
    """`_seek` for many documents, a step at a time, so that no load waits for another."""
    for i in range(len(wanted)):
        found[i] = start
    size = stop - start
    while size > 1:
        half = size >> 1
        for i in range(len(wanted)):
            found[i] += half * (documents[at(found[i] + half)] <= wanted[i])
        size -= half


@inline
def first_position(postings: Postings, posting: int) -> int:
    """Where a posting's positions start."""
    first = int(postings.skips[at(posting // _SKIP)])
    for j in range(_SKIP - 1):  # always as many, since the end of a loop would be mispredicted
        earlier = min(posting - posting % _SKIP + j, posting)
        first += number_at(postings.counts, earlier, postings.width) * (earlier < posting)
    return first


@inline
def variant_bit(variant: int) -> int:
    """The bit by which a posting says that it holds a variant. ABSENT has none."""
    return 1 << min(variant, SHARED_VARIANT) if variant >= 0 else 0


@inline
def holds_variant(postings: Postings, posting: int, variant: int) -> bool:
    """Does the document write the term in this form?"""
    if not (postings.variant_width and postings.variant_bits[at(posting)] & variant_bit(variant)):
        return False
    if variant < SHARED_VARIANT:
        return True
    first, end = span_of(postings, posting)
    for i in range(first, end):
        if number_at(postings.variants, i, postings.variant_width) == variant:
            return True
    return False


@inline
def prefetch_posting(postings: Postings, posting: int) -> None:
    """Start fetching a posting's count and variants, and what `first_position` needs."""
    prefetch(postings.counts, posting * postings.width)
    prefetch(postings.variant_bits, posting)
    prefetch(postings.skips, posting // _SKIP)


@inline
def span_of(postings: Postings, posting: int) -> tuple[int, int]:
    """Where a posting's positions start and end."""
    first = first_position(postings, posting)
    return first, first + number_at(postings.counts, posting, postings.width)


@inline
def count_pairs(postings: Postings, i: int, i_end: int, j: int, j_end: int, reach: int) -> int:
    """How often a position of the second span comes 1 to `reach` after one of the first.

    A position is in one pair at most, so the result exceeds neither count.
    """
    positions, width = postings.positions, postings.width
    found = 0
    while i < i_end and j < j_end:
        distance = number_at(positions, j, width) - number_at(positions, i, width)
        found += (distance > 0) & (distance <= reach)
        i, j = i + (distance > 0), j + (distance <= reach)
    return found


@kernel
def _scatter(
    tokens: I32,
    offsets: I64,
    first_document: int,
    forms: Grid[I32],
    cursors: Out[Grid[I64]],
    outputs: _Outputs,
) -> None:
    """Write each token at its term's cursor, and advance that. With no width, only advance.

    `forms` has each form's term and variant.
    """
    documents, counts, positions, width, variants, variant_width, variant_bits = outputs
    for row in range(len(offsets) - 1):
        document = first_document + row
        for i in range(offsets[row], offsets[row + 1]):
            prefetch(forms, 2 * tokens[at(min(i + 24, len(tokens) - 1))])
            prefetch(cursors, 4 * forms[at(tokens[at(min(i + 12, len(tokens) - 1))]), 0])
            cursor, variant = cursors[at(forms[at(tokens[at(i)]), 0])], forms[at(tokens[at(i)]), 1]
            again = cursor[_LAST_DOCUMENT] == document
            posting, position = cursor[_POSTING] - again, cursor[_POSITION]
            count = cursor[_COUNT] * again + 1
            cursor[_LAST_DOCUMENT], cursor[_COUNT] = document, count
            cursor[_POSTING], cursor[_POSITION] = posting + 1, position + 1
            if width:
                documents[at(posting)] = document
                set_number(counts, posting, width, count)
                set_number(positions, position, width, i - offsets[row])
                if variant:  # the first variant is the zero that is there already
                    set_number(variants, position, variant_width, variant)
                if variant_width:
                    variant_bits[at(posting)] |= variant_bit(variant)


@kernel
def _add_counts(
    postings: Postings,
    start: int,
    stop: int,
    skips: Out[I64],
    position_offsets: Out[I64],
    lengths: Out[Grid[U32]],
) -> bool:
    """Add up the counts of some terms. Do their documents rise, with no count of 0?"""
    offsets, documents, counts, _, width = postings[:5]
    in_order, position = True, position_offsets[start]
    for term in range(start, stop):
        previous, totals = -1, lengths[int(postings.is_stop_word[term])]
        for posting in range(offsets[term], offsets[term + 1]):
            if posting % _SKIP == 0:
                skips[at(posting // _SKIP)] = position
            document, count = documents[at(posting)], number_at(counts, posting, width)
            in_order &= (document > previous) & (count > 0)
            totals[at(document)] += count
            previous, position = document, position + count
        position_offsets[term + 1] = position
    return in_order


@kernel
def _add_squares(
    postings: Postings, start: int, stop: int, weights: F64, sums: Out[Grid[F64]]
) -> None:
    offsets, documents, counts, _, width = postings[:5]
    for term in range(start, stop):
        totals = sums[int(postings.is_stop_word[term])]
        for posting in range(offsets[term], offsets[term + 1]):
            weighted = number_at(counts, posting, width) * weights[term]
            totals[at(documents[at(posting)])] += weighted * weighted


@kernel
def _write_tokens(
    postings: Postings,
    start: int,
    stop: int,
    forms: I32,
    form_offsets: I64,
    edges: I64,
    tokens: Out[I32],
) -> None:
    offsets, documents, counts, positions, width = postings[:5]
    i = postings.position_offsets[start]
    for term in range(start, stop):
        for posting in range(offsets[term], offsets[term + 1]):
            first, end = edges[at(documents[at(posting)])], edges[documents[at(posting)] + 1]
            for _ in range(number_at(counts, posting, width)):
                # Loading checks neither positions nor variants, so forged ones are held in bounds.
                form = form_offsets[term] + number_at(postings.variants, i, postings.variant_width)
                form = forms[at(min(form, form_offsets[term + 1] - 1))]
                tokens[at(min(first + number_at(positions, i, width), end - 1))] = form
                i += 1
