"""Documents as sequences of forms, from which the postings are made."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from textbits.core.arrays import I32, I64, Bools, Grid, in_own_pages, offsets_of
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.field_values import is_blank
from textbits.core.rows import Rows, add_occurrences, renumber
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.corpus.batch import Batch, Origin
from textbits.corpus.files import Corpus
from textbits.corpus.spool import STANDARD_INPUT
from textbits.corpus.texts import Texts
from textbits.counts.encoded import encode_all
from textbits.search.fields import Column, Schema
from textbits.search.ids import Ids
from textbits.search.lexicon import Lexicon
from textbits.search.store import CompressedTexts, Store
from textbits.search.terms import Analyzer
from textbits.tokens.encoder import Encoder
from textbits.tokens.languages import ALGORITHMS, language_code, stop_lists
from textbits.tokens.tokenizer import Tokenizer
from textbits.tokens.vocabulary import Vocabulary


class Details(NamedTuple):
    """What an index holds of each document besides its tokens."""

    ids: Ids
    store: Store | None
    columns: dict[str, Column]
    field_starts: Grid[I32]  # the position at which each searched field after the first starts

    @classmethod
    def join(cls, parts: Sequence["Details"]) -> "Details":
        """Those of one or more parts, in order."""
        store = Store([block for part in parts if part.store for block in part.store.blocks])
        columns = {n: Column.join([part.columns[n] for part in parts]) for n in parts[0].columns}
        starts = np.concatenate([part.field_starts for part in parts])
        return cls(
            Ids.join([part.ids for part in parts]), parts[0].store and store, columns, starts
        )

    def keep(self, kept: Bools) -> "Details":
        """Those of the documents where the mask holds."""
        columns = {name: column.keep(kept) for name, column in self.columns.items()}
        ids, store = self.ids.keep(np.flatnonzero(kept)), self.store and self.store.keep(kept)
        return Details(ids, store, columns, self.field_starts[kept])


@dataclass(eq=False)
class Documents:
    """An index under construction: `read`, then `refine`, then `Segment.of`.

    `blocks` has a row of forms per document. It is the largest thing that indexing holds, so the
    later steps work on it in place.
    """

    lexicon: Lexicon
    blocks: list[Rows]
    details: Details
    # What `read` noticed, for `textbits.search.replacing`.
    text_fields: set[str] = field(default_factory=set)  # of files, from which the texts came
    id_fields: set[str] = field(default_factory=set)  # and the ids
    gaps: list[Grid[Bools]] = field(default_factory=list)  # `Schema.gaps`, batch by batch

    @classmethod
    def read(
        cls,
        texts: Texts,
        ids: Sequence[Any] | None,
        analyzer: Analyzer,
        schema: Schema,
        *,
        first_row: int | None,
        keep_texts: bool,
        threads: int | None,
        replacing: bool = False,
    ) -> "Documents":
        """Read texts in one pass. Until `refine`, each distinct token is a term, in no order, so
        that the language can still be detected from all of a corpus that is read only once.

        `first_row` is None for the texts that an index is built from. If they are `replacing`
        others, texts that have neither an id nor a file are refused, and `gaps` are noted.
        """
        sparse = isinstance(texts, Corpus) and any(source.selection for source in texts.sources)
        texts, asked, own_ids = schema.readable(texts, lenient=first_row is not None)
        ids = own_ids if ids is None else ids
        given, fields = None if ids is None else Ids.of(ids), max(len(schema.weights), 1)
        held_names = list(dict.fromkeys([*schema.kept, *filter(None, [schema.language])]))
        text_fields: set[str] = set()
        id_fields: set[str] = set()

        def stored(searched: Strings) -> Store:
            return Store(
                [CompressedTexts.of(schema.stored(searched), fields, not analyzer.literal)]
            )

        def encode(encoder: Encoder, batch: Batch) -> tuple[Rows, Details, Grid[Bools] | None]:
            if replacing and given is None and any(map(_has_no_ids, batch.origins)):
                raise UsageError(
                    "Some texts have no ids, so nothing says which documents they replace. "
                    "Give each an id, or add them as new documents."
                )
            text_fields.update(filter(None, (origin.text_field for origin in batch.origins)))
            id_fields.update(filter(None, (origin.id_field for origin in batch.origins)))
            searched = schema.searched(batch)
            tokens = encoder.encode(analyzer.prepared(searched))
            own = Ids.of_origins(batch.origins if given is None else [], first_row or 0)
            names = Strings(in_own_pages(own.names.data), in_own_pages(own.names.offsets))
            starts = tokens.offsets[:-1].reshape(-1, fields)
            offsets = np.ascontiguousarray(tokens.offsets[::fields])
            details = Details(
                Ids(names, in_own_pages(own.name_ids), in_own_pages(own.numbers)),
                stored(searched) if keep_texts else None,
                {n: Column.of(batch.fields.get(n) or [None] * len(batch)) for n in held_names},
                (starts[:, 1:] - starts[:, :1]).astype(np.int32),
            )
            gaps = schema.gaps(batch, searched, tokens.lengths == 0, sparse) if replacing else None
            return Rows(in_own_pages(tokens.ids), in_own_pages(offsets)), details, gaps

        found = encode_all(
            lambda: Encoder(analyzer.rules),
            encode,
            texts,
            threads=threads,
            union=_union,
            fields=asked,
        )
        blocks = [block for block, _, _ in found.results]
        gaps = [own for _, _, own in found.results if own is not None]
        for block, new_ids in zip(blocks, found.new_ids, strict=True):
            renumber(block.ids, new_ids, block.ids)
        lexicon = Lexicon.literal(found.symbols, np.zeros(len(found.symbols), np.bool_))
        parts = [own for _, own, _ in found.results] or [
            _no_details(held_names, fields, keep_texts)
        ]
        details = Details.join(parts)
        details = details if given is None else details._replace(ids=given)
        del found, parts  # the threads' vocabularies, and the ids batch by batch
        if len(details.ids) != (size := sum(map(len, blocks))):
            raise TextbitsError(
                f"There are {len(details.ids):,} ids for {size:,} texts. Give one id per text."
            )
        details.ids.refuse_repeats()
        return cls(lexicon, blocks, details, text_fields, id_fields if ids is None else set(), gaps)

    @classmethod
    def join(cls, parts: Sequence["Documents"]) -> "Documents":
        """The documents of one or more refined parts, in order."""
        lexicon, forms = Lexicon.union([part.lexicon for part in parts])
        blocks = [
            Rows(new_ids.take(block.ids), block.offsets)
            for part, new_ids in zip(parts, forms, strict=True)
            for block in part.blocks
        ]
        return cls(lexicon, blocks, Details.join([part.details for part in parts]))

    def __len__(self) -> int:
        return len(self.details.ids)

    @property
    def tokens(self) -> int:
        """How many tokens there are in all."""
        return sum(len(block.ids) for block in self.blocks)

    def keep(self, kept: Bools) -> "Documents":
        """The documents where the mask holds, and only their forms. This uses up `blocks`."""
        each = zip(self.blocks, self._by_block(kept), strict=True)
        blocks = [block if mask.all() else block.keep(mask) for block, mask in each]
        used = _occurrences(blocks, len(self.lexicon.term_of_form)) > 0
        new_ids = used.cumsum(dtype=np.int32) - 1
        for block in blocks:
            renumber(block.ids, new_ids, block.ids)
        return Documents(self.lexicon.keep(used), blocks, self.details.keep(kept))

    def refine(self, analyzer: Analyzer, languages: I64 | None = None) -> None:
        """Turn tokens into forms. Each distinct token is stemmed once in each of its languages.

        `languages` gives each document's, as an index into those of the analyzer.
        """
        tokens = self.lexicon.written_forms
        if languages is None or not len(languages):
            self.lexicon, forms = Lexicon.of(analyzer, tokens)
        else:
            for block, own in zip(self.blocks, self._by_block(languages), strict=True):
                block.ids += np.repeat(own * len(tokens), block.lengths)
            used = _occurrences(self.blocks, len(analyzer.languages) * len(tokens)) > 0
            each = zip(np.split(used, len(analyzer.languages)), analyzer.languages, strict=True)
            parts = [Lexicon.of(analyzer, take(tokens, own), code) for own, code in each]
            self.lexicon, new_ids = Lexicon.union([lexicon for lexicon, _ in parts])
            forms = np.zeros(len(used), np.int32)
            forms[used] = np.concatenate(
                [new[own] for new, (_, own) in zip(new_ids, parts, strict=True)]
            )
        for block in self.blocks:
            renumber(block.ids, forms, block.ids)

    def _by_block(self, values: Any) -> list[Any]:
        return np.split(values, offsets_of(np.array(list(map(len, self.blocks)), int))[1:-1])[
            : len(self.blocks)
        ]


def _has_no_ids(origin: Origin) -> bool:
    """A file's path names a document. A row's number does not: rows move between two versions."""
    if origin.given_ids is not None:
        given = origin.given_ids
        ids, by_row = given if isinstance(given, list) else given.tolist(), f"{origin.path}:"
        return any(is_blank(id) or str(id).startswith(by_row) for id in ids)  # as a part's can
    is_pipe = origin.path == STANDARD_INPUT or str(origin.path).startswith(("/dev/fd/", "/dev/std"))
    return origin.rows is not None or origin.path is None or is_pipe


def _no_details(names: list[str], fields: int, keep_texts: bool) -> Details:
    columns, starts = {n: Column.of([]) for n in names}, np.zeros((0, fields - 1), np.int32)
    return Details(Ids.of([]), Store([]) if keep_texts else None, columns, starts)


def _occurrences(blocks: list[Rows], size: int) -> I64:
    occurrences = np.zeros(size, np.int64)
    for block in blocks:
        add_occurrences(block.ids, occurrences)
    return occurrences


def _union(vocabularies: list[Strings]) -> tuple[Strings, list[I32]]:
    """The threads' tokens, unsorted: `refine` sorts the terms, which are fewer."""
    tokens = Vocabulary()
    new_ids = [tokens.add(own) for own in vocabularies]
    return tokens.strings, new_ids


AUTO = "auto"  # the language is to be detected, and none has had a majority so far

_SAMPLE_TOKENS = 48
_SAMPLE_CHARACTERS = 400  # so that one endless token has no more votes than a few sentences
_TOKENS_PER_SAMPLE = 1 << 12
_FEWEST_SAMPLES, _MOST_SAMPLES = 16, 256
_CONFIDENT = 0.5


def main_language(documents: Documents) -> str:
    """The language of most of the unstemmed text whose language is clear, else AUTO."""
    if not (samples := list(_samples(documents))):
        return AUTO
    from textbits.models.detector import detect_many

    found = detect_many(samples, threads=1)
    sizes: Counter[str] = Counter()
    for text, language, confidence in zip(samples, found.language, found.confidence, strict=True):
        if confidence >= _CONFIDENT and language != "und":
            sizes[str(language)] += len(text)
    return next((code for code, size in sizes.items() if 2 * size > sizes.total()), AUTO)


def languages_in(column: Column, analyzer: Analyzer, usual: str | None) -> tuple[Analyzer, I64]:
    """An analyzer that knows the languages in a field too, and which of its own each document has.

    A document whose field is blank has the `usual` language.
    """
    named = [usual if is_blank(value) else checked_language(value) for value in column.values]
    codes = [code if code in ALGORITHMS or code in stop_lists() else "" for code in named]
    if (languages := tuple(sorted({*analyzer.languages, *codes}))) != analyzer.languages:
        analyzer = replace(analyzer, languages=languages)
    return analyzer, np.array(list(map(languages.index, codes)), np.int64)[column.codes]


def _samples(documents: Documents) -> Iterator[str]:
    """Evenly spaced runs of tokens. They run on across documents, as short ones tell little alone,
    and are placed in the whole corpus, so that its batches make no difference."""
    edges = offsets_of(np.array([len(block.ids) for block in documents.blocks], np.int64))
    if not (total := int(edges[-1])):
        return
    wanted = min(max(total // _TOKENS_PER_SAMPLE, _FEWEST_SAMPLES), _MOST_SAMPLES)
    starts = np.arange(0, total, max(-(-total // wanted), _SAMPLE_TOKENS))
    positions = (starts[:, None] + np.arange(_SAMPLE_TOKENS)).ravel()
    by_block = np.split(positions, positions.searchsorted(edges[1:]))
    each = zip(documents.blocks, by_block, edges, strict=False)
    ids = np.concatenate([block.ids[own - first] for block, own, first in each])
    tokens = take(documents.lexicon.written_forms, ids).tolist()
    is_unspaced = Analyzer(Tokenizer.of("words"), literal=True).is_unspaced
    spaced = [t if not t.isascii() and is_unspaced(t) else f"{t} " for t in tokens]
    for start in range(0, len(spaced), _SAMPLE_TOKENS):
        yield "".join(spaced[start : start + _SAMPLE_TOKENS])[:_SAMPLE_CHARACTERS]


def checked_language(language: object) -> str | None:
    """The bare code of a language that was asked for, or AUTO, or None."""
    if language is None or language == "none":
        return None
    if isinstance(language, str):
        if language == AUTO or language in ALGORITHMS:
            return language
        import langcodes

        if langcodes.tag_is_valid(language):
            return language_code(language, ALGORITHMS)
    raise UsageError(
        f"Unknown language {language!r}. Give a code such as 'en', 'auto' to detect it, "
        "or none for no stemming and no stop words."
    )
