"""`textbits search`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Annotated, Any

from textbits.cli.command import Argument, Command, Option, refuse
from textbits.cli.indexes import IndexPath, Syntax, open_index
from textbits.cli.options import Format, Reading, Threads
from textbits.cli.output import print_table, print_tables
from textbits.cli.terminal import write
from textbits.cli.topics import topics
from textbits.core.display import printable
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.progress import note
from textbits.core.table import Table
from textbits.search.hits import corrections_note
from textbits.search.index import Hit, Hits, Index
from textbits.search.ranking import RANKINGS

Answers = Iterable[tuple[Any, Hits]]  # each query's id and hits

_QUERIES_AT_ONCE = 256
_ONE_WORD = re.compile(r"\S+")
_FORMATS = [*(format.value for format in Format), "trec"]  # the last is what trec_eval reads
_QUERY_FILE_FLAGS = "--text-field", "--id-field", "--encoding", "--input-format", "--header"


def build() -> Command:
    """The command."""
    return Command(search)


def search(
    path: IndexPath,
    words: Annotated[list[str] | None, Argument("QUERY")] = None,
    top: Annotated[int, Option("--top", "-k", min=0, help="Hits per query.")] = 10,
    offset: Annotated[int, Option(min=0, help="Hits to skip, for a later page.")] = 0,
    where: Annotated[
        list[str] | None,
        Option(metavar="CONDITION", help="On a kept field: 'year >= 2020'. Repeatable."),
    ] = None,
    total: Annotated[bool, Option("--total", help="Print only how many documents match.")] = False,
    syntax: Syntax = True,
    typos: Annotated[
        bool | None,
        Option(help="Replace a word that the index lacks by a near one. [default: for proximity]"),
    ] = None,
    ranking: Annotated[
        str | None, Option(choices=RANKINGS, help="How to score hits. [default: the index's]")
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Print a row for each term of each hit.")
    ] = False,
    snippets: Annotated[
        bool | None, Option(help="Show where each hit matches. [default: for one query]")
    ] = None,
    queries: Annotated[
        str | None, Option(metavar="PATH", help="Read a query from each line or row.")
    ] = None,
    text_field: Annotated[str | None, Option(help="The field that holds a query.")] = None,
    id_field: Annotated[str | None, Option(help="The field that names a query.")] = None,
    encoding: Annotated[str, Option(help="The encoding of the queries.")] = "utf-8",
    input_format: Annotated[
        str | None,
        Option(metavar="FORMAT", help="The format of the queries. [default: by extension]"),
    ] = None,
    header: Annotated[
        bool | None,
        Option("--header/--no-header", help="Whether the first row of queries is a header."),
    ] = None,
    threads: Threads = None,
    output: Annotated[
        str, Option("--format", choices=_FORMATS, help="How to print the result.")
    ] = "table",
) -> None:
    """Search an index. Matches are shown in [brackets].

    Example: textbits search novels.tb "le gardien du phare"
    """
    if (not words) == (queries is None):
        raise UsageError("Give either a QUERY or --queries PATH.")
    if queries is None:
        refuse(*_QUERY_FILE_FLAGS, "--threads", reason="without --queries")
    if output == "trec":
        refuse("--explain", "--snippets", reason="on a TREC run")
    if total:
        refuse("--top", "--offset", "--ranking", "--explain", "--snippets", reason="with --total")
        if output == "trec":
            refuse("--total", reason="on a TREC run")
    index = open_index(path)
    options: dict[str, Any] = {"where": where, "syntax": syntax, "typos": typos}
    name = ranking or index.ranking
    if snippets and not index.keeps_texts:
        raise TextbitsError(f"{path} keeps no texts for snippets. Index again with --keep-texts.")
    answers: Answers
    if queries is None:
        hits = index.search(" ".join(words or ()), top, offset=offset, ranking=name, **options)
        answers = [(1, hits)]
        if hits.corrections:
            note(corrections_note(hits.corrections))
        if top and not hits and not total:
            note("No more documents match." if offset else "No document matches.")
    else:
        reading = Reading(
            text_field=None if text_field is None else [text_field],
            id_field=id_field,
            encoding=encoding,
            input_format=input_format,
            header=header,
            threads=threads,
        )
        answers = _answers(index, reading, queries, offset, top, options | {"ranking": name})
    if total:
        counted = [(str(query), hits.total) for query, hits in answers]
        columns: dict[str, list[Any]] = {
            "query": [row[0] for row in counted],
            "total": [row[1] for row in counted],
        }
        print_table(Table(columns if queries else {"total": columns["total"]}), Format(output))
        return
    if output == "trec":
        for query, hits in answers:
            write(_trec_lines(query, hits, offset, f"textbits-{name}"))
        return
    if snippets is None:
        snippets = index.keeps_texts and queries is None and not explain
    layout = _Layout(
        queries is not None, explain, snippets, output == "table", offset, index.kept_fields
    )
    print_tables(layout.tables(answers), Format(output))


def _answers(
    index: Index, reading: Reading, path: str, offset: int, k: int, options: dict[str, Any]
) -> Answers:
    for ids, texts in topics(reading.by_line().corpus(path)):
        each = index.search_each(texts, offset + k, threads=reading.threads, **options)
        yield from zip(ids, (hits[offset:] if offset else hits for hits in each), strict=True)


def _trec_lines(query: object, hits: Hits, offset: int, tag: str) -> str:
    for id in map(str, (query, *hits.ids)):
        if not _ONE_WORD.fullmatch(id) or printable(id) != id:
            raise TextbitsError(
                f"The id {id!r} is not one word, as a TREC run needs. Use --id-field, or --format."
            )
    rows = enumerate(hits, offset + 1)
    return "".join(f"{query} Q0 {hit.id} {rank} {hit.score!r} {tag}\n" for rank, hit in rows)


@dataclass(frozen=True)
class _Layout:
    """Which columns are printed."""

    many: bool
    explain: bool
    snippets: bool
    for_people: bool
    offset: int
    fields: list[str]

    def tables(self, answers: Answers) -> Iterator[Table]:
        later = ["snippet"] * self.snippets + ["term", "count", "documents", "part"] * self.explain
        names = ["query", "rank", "id", "score"]
        names += [
            f"field.{name}" if name in names + later else name for name in self.fields
        ] + later
        stream = iter(answers)
        while some := list(islice(stream, _QUERIES_AT_ONCE)):
            ranked = (
                (query, *pair) for query, hits in some for pair in enumerate(hits, self.offset + 1)
            )
            rows = list(chain.from_iterable(self._rows(*row) for row in ranked))
            columns = {name: [row[i] for row in rows] for i, name in enumerate(names)}
            yield Table({name: columns[name] for name in names[0 if self.many else 1 :]})

    def _rows(self, query: object, rank: int, hit: Hit) -> list[tuple[object, ...]]:
        ids = (str(query), str(hit.id)) if self.for_people else (query, hit.id)
        snippet = [hit.snippet().marked()] if self.snippets else []
        fields = hit.fields.values() if self.fields else ()
        shown = (str(v) if self.for_people and type(v) is int else v for v in fields)
        row = ids[0], rank, ids[1], hit.score, *shown, *snippet
        return [row + term for term in hit.explain().rows()] if self.explain else [row]
