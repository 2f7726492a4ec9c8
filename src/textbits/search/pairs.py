"""Where two terms stand together, worked out from their places."""

from textbits.core.arrays import I32, U8
from textbits.core.intrinsics import at
from textbits.core.jit import inline
from textbits.search.lists import Lists, first_place, number_at, posting_of, seek, set_number


@inline
def times_together(lists: Lists, left: int, right: int, reach: int, document: int) -> int:
    """How often the term `right` comes at most `reach` tokens after `left` in a document."""
    first = posting_of(lists, left, document)
    second = posting_of(lists, right, document) if first >= 0 else -1
    return count_followers(lists, first, second, reach) if second >= 0 else 0


@inline
def bigram_postings(
    lists: Lists, left: int, right: int, holders: I32, counts: U8
) -> tuple[int, int]:
    """Write the postings of two terms side by side; return their number and their total count."""
    firsts, documents, _, _, _, width = lists
    swapped = firsts[left + 1] - firsts[left] > firsts[right + 1] - firsts[right]
    rare, common = (right, left) if swapped else (left, right)
    other, end = firsts[common], firsts[common + 1]
    n = total = 0
    for posting in range(firsts[rare], firsts[rare + 1]):
        document, step = documents[at(posting)], 8
        while other + step < end and documents[at(other + step)] <= document:
            other, step = other + step, 2 * step
        other = seek(documents, other, min(other + step, end), document)
        if documents[at(other)] == document:
            first, second = (other, posting) if swapped else (posting, other)
            count = count_followers(lists, first, second, 1)
            holders[at(n)] = document
            set_number(counts, n, width, count)
            n, total = n + (count > 0), total + count
    return n, total


@inline
def count_followers(lists: Lists, first: int, second: int, reach: int) -> int:
    """Pair off the places of two postings. A place is used once, so neither count is exceeded."""
    counts, places, _, width = lists[2:]
    i, j = first_place(lists, first), first_place(lists, second)
    i_end, j_end = i + number_at(counts, first, width), j + number_at(counts, second, width)
    found = 0
    while i < i_end and j < j_end:
        distance = number_at(places, j, width) - number_at(places, i, width)
        found += (distance > 0) & (distance <= reach)
        i, j = i + (distance > 0), j + (distance <= reach)
    return found
