"""The flags that commands share."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Annotated, Any

from textbits.cli.command import Argument, Option, given, refuse
from textbits.core.atomic import StrPath
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.outputs import IMAGE, check_output
from textbits.core.progress import reported
from textbits.core.table import Table
from textbits.corpus import formats
from textbits.corpus.files import PER, Corpus, read
from textbits.corpus.source import Source
from textbits.corpus.texts import Texts
from textbits.tokens.tokenizer import PRESETS, Tokenizer

# The flags that only some formats heed, and the argument of `read` that each stands for.
_ARGUMENTS = {
    f"--{name.replace('_', '-')}": name
    for name in (
        "text_field",
        "id_field",
        "per",
        "encoding",
        "header",
        "quoting",
        "sheet",
        "main_text",
    )
}
FILE_FLAGS = (
    *_ARGUMENTS,
    "--input-format",
    "--skip-bad",
    "--metadata",
    "--metadata-key",
    "--where",
)


class Format(StrEnum):
    """How results are printed."""

    TABLE = "table"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"


Paths = Annotated[
    list[str] | None,
    Argument("PATH", help="Files, folders, globs, or - for standard input."),
]
Output = Annotated[Format, Option("--format", help="How to print the result.")]
Order = Annotated[int, Option(min=1, help="Symbols in an n-gram.")]
Html = Annotated[str | None, Option(metavar="FILE", help="Also write a report with plots.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace the output even if it is a file of another kind.")
]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at tcp://HOST:PORT."),
]
Threads = Annotated[
    int | None, Option(min=1, help="Threads to use. [default: TEXTBITS_THREADS, else every core]")
]
Top = Annotated[int | None, Option(min=0, help="Rows to print. [default: 20 in a table, else all]")]


def rows_to_print(top: int | None, output: Format) -> int | None:
    """What `Top` comes to; None is every row."""
    return 20 if top is None and output == Format.TABLE else top


def named_number(setting: str, usage: str) -> tuple[str, float]:
    """The two parts of NAME=NUMBER. `usage` opens the message for anything else."""
    name, _, number = setting.rpartition("=")
    try:
        return name, float(number)
    except ValueError:
        raise UsageError(f"{usage}, not {setting!r}.") from None


def weights_by_name(flag: str, pairs: Iterable[tuple[str, float]]) -> dict[str, float]:
    """The pairs that `flag` gave, in which no name may stand twice."""
    weights = {}
    for name, weight in pairs:
        if name in weights:
            raise UsageError(f"{flag} gives {name!r} two weights. Give it one.")
        weights[name] = weight
    return weights


@dataclass(frozen=True)
class Reading:
    """The flags of every command that reads documents."""

    HEADING = "Reading options"

    text: Annotated[
        list[str] | None, Option(help="Read this text instead of a path. Repeatable.")
    ] = None
    text_field: Annotated[
        list[str] | None, Option(help="The field that holds the text. Repeat it to join several.")
    ] = None
    id_field: Annotated[str | None, Option(help="The field that names a document.")] = None
    per: Annotated[
        str | None,
        Option(metavar="UNIT", help=f"One document per {', '.join(PER)}, or N words."),
    ] = None
    encoding: Annotated[str, Option(help="The encoding of the files.")] = "utf-8"
    input_format: Annotated[
        str | None,
        Option(
            choices=formats.NAMES,
            metavar="FORMAT",
            help=f"One of {', '.join(formats.NAMES)}. [default: by extension]",
        ),
    ] = None
    header: Annotated[
        bool | None,
        Option("--header/--no-header", help="Whether a table's first row names its columns."),
    ] = None
    quoting: Annotated[
        bool | None, Option(help="Whether quotes in CSV or TSV enclose fields, or are just text.")
    ] = None
    sheet: Annotated[str | None, Option(help="The sheet of a workbook to read.")] = None
    main_text: Annotated[
        bool | None,
        Option("--main-text/--all-text", help="Leave out a page's menus, or a book's licence."),
    ] = None
    skip_bad: Annotated[bool, Option("--skip-bad", help="Skip and count broken records.")] = False
    metadata: Annotated[
        str | None,
        Option(metavar="TABLE", help="Add the fields of a table with a row per file, or per id."),
    ] = None
    metadata_key: Annotated[
        str | None, Option(metavar="COLUMN", help="That table's column of file names or ids.")
    ] = None
    where: Annotated[
        list[str] | None,
        Option(metavar="CONDITION", help="Read only where this holds: 'year >= 1870'. Repeatable."),
    ] = None
    threads: Threads = None

    def by_line(self) -> "Reading":
        """The same, with `--per line` as the default."""
        return replace(self, per=self.per or "line")

    def documents(self, paths: list[str] | None, *, once: bool = False) -> Corpus | list[str]:
        """The documents that the paths, or `--text`, stand for.

        A command that reads them only `once` says so, and spares copying a pipe to disk.
        """
        if bool(paths) == bool(self.text):
            raise UsageError('Give either a PATH (- for standard input) or --text "...".')
        if self.text:
            _checked([])
            return self.text
        corpus = self.corpus(*paths or ())
        return corpus.once() if once else corpus

    def unselected(self, *paths: str) -> Corpus:
        """Other documents, which `--where` and `--metadata` leave alone. Pass them as `beside`."""
        return self._read(*paths)

    def corpus(self, *paths: str, beside: Sequence[Corpus] = ()) -> Corpus:
        """The documents in these paths. A flag must apply to one of them, or of those `beside`."""
        corpus = self._read(*paths, metadata=self.metadata, metadata_key=self.metadata_key)
        return self._narrowed(_checked([corpus, *beside])[0], paths)

    def by_path(self, paths: list[str], beside: Sequence[Corpus] = ()) -> dict[str, Corpus]:
        """`corpora`, each under its path as a name."""
        if len(set(paths)) < len(paths):
            raise UsageError(f"{max(paths, key=paths.count)} is given twice. Give each path once.")
        return dict(zip(paths, self.corpora(paths, beside), strict=True))

    def corpora(self, paths: list[str], beside: Sequence[Corpus] = ()) -> list[Corpus]:
        """The documents of each path, for a command that keeps them apart."""
        if not paths or (self.metadata is None and self.metadata_key is None):
            corpora = [self._read(path) for path in paths]
        else:  # one table serves them all, so it is joined, and reported on, once
            whole = self._read(*paths, metadata=self.metadata, metadata_key=self.metadata_key)
            corpora = [reported(self._read, path)[0].as_part_of(whole) for path in paths]
        _checked([*corpora, *beside])
        return [self._narrowed(c, [path]) for c, path in zip(corpora, paths, strict=True)]

    def two_sides(self, command: str, paths: list[str], once: bool = True) -> list[Texts]:
        """A side for each path, then for each --text. With `once`, a pipe is not kept."""
        texts = self.text or []
        if len(paths) + len(texts) != 2:
            raise UsageError(
                f"{command} takes two sides, not {len(paths) + len(texts)}. "
                "Put a glob in quotes, so that it stays one side: 'novels/sand_*'."
            )
        if paths == ["-", "-"]:
            raise UsageError("Standard input can be only one side. Give a file for the other.")
        corpora = (corpus.once() if once else corpus for corpus in self.corpora(paths))
        return [*corpora, *([text] for text in texts)]

    def _narrowed(self, corpus: Corpus, paths: Sequence[str]) -> Corpus:
        if self.where and not (corpus := corpus.where(*self.where)).sources:
            conditions = " and ".join(map(repr, self.where))
            raise TextbitsError(f"No file of {paths[0]} meets {conditions}. Check the values.")
        return corpus

    def _read(self, *paths: str, **metadata: Any) -> Corpus:
        return read(
            *paths,
            text_field=self.text_field,
            id_field=self.id_field,
            per=self.per,
            encoding=self.encoding,
            format=self.input_format,
            header=self.header,
            quoting=self.quoting,
            sheet=self.sheet,
            main_text=self.main_text,
            skip_bad=self.skip_bad,
            **metadata,
        )


@dataclass(frozen=True)
class Grouped(Reading):
    """The same flags and `--by`, for a command whose result can be given for each group."""

    by: Annotated[
        str | None,
        Option(metavar="FIELD", help="Group by a field, or by its ranges: year:10, date:month."),
    ] = None

    def documents(self, paths: list[str] | None, *, once: bool = False) -> Corpus | list[str]:
        """As for `Reading`."""
        if self.text:
            refuse("--by", reason="on --text, only on files")
        return super().documents(paths, once=once)

    @contextmanager
    def groups(self, documents: Texts) -> Iterator[Mapping[Any, Texts]]:
        """The documents of each group of `--by`, which must have been given."""
        from textbits.corpus.groups import partition

        with partition(documents, str(self.by), self.threads) as groups:
            if not groups:
                raise TextbitsError("There are no documents to group. Check the paths.")
            yield groups

    def table(self, documents: Texts, make: Callable[[Texts], Table]) -> Table:
        """`make` of the documents; with `--by`, of each group, whose name comes first in a row."""
        if self.by is None:
            return make(documents)
        with self.groups(documents) as groups:
            tables = {name: make(texts) for name, texts in groups.items()}
        return Table.concatenate(
            [Table({"group": [name] * len(own), **own.columns}) for name, own in tables.items()]
        )


@dataclass(frozen=True)
class Tokenizing:
    """The flags of every command that tokenises, named as the arguments of `Tokenizer`."""

    HEADING = "Tokenizer options"

    tokenizer: Annotated[
        str | None, Option(choices=PRESETS, help="How to cut text into symbols. [default: words]")
    ] = None
    stop_words: Annotated[
        str | None,
        Option(metavar="LANGUAGE|PATH", help="Drop a language's stop words, or a file's words."),
    ] = None
    stem: Annotated[
        str | None, Option(metavar="LANGUAGE", help="Cut each word to its stem: en, fr...")
    ] = None
    lemmas: Annotated[
        str | None, Option(metavar="LANGUAGE", help="Give each word its dictionary form.")
    ] = None
    fold_accents: Annotated[
        bool | None, Option("--fold-accents/--keep-accents", help="Read é as e, and œ as oe.")
    ] = None
    lowercase: Annotated[
        bool | None,
        Option("--lowercase/--keep-case", help="Read A as a. [default: the tokenizer's]"),
    ] = None
    punctuation: Annotated[
        bool | None, Option(help="Count punctuation too. [default: the tokenizer's]")
    ] = None
    hyphens: Annotated[bool | None, Option("--hyphens", help="Keep hyphenated words whole.")] = None
    segment: Annotated[
        bool | None, Option(help="Cut Chinese, Japanese and Thai into words. [default: segment]")
    ] = None

    def chosen(self, usual: str | Tokenizer = "words") -> Tokenizer:
        """The tokenizer that the flags describe. Without `--tokenizer`, they change the `usual`."""
        options = {name: value for name, value in asdict(self).items() if value is not None}
        tokenizer = Tokenizer.of(options.pop("tokenizer", usual))
        if self.stop_words is not None and _is_path(self.stop_words):
            options["stop_words"] = list(read(self.stop_words, format="text", per="line"))
        return tokenizer.changed(**options) if options else tokenizer

    def if_given(self, usual: str | Tokenizer = "words") -> Tokenizer | None:
        """`chosen`, or None if no flag was given."""
        return None if self == Tokenizing() else self.chosen(usual)


TOKEN_FLAGS = tuple(f"--{name.replace('_', '-')}" for name in asdict(Tokenizing()))


def _is_path(stop_words: str) -> bool:
    """A code such as `fr` or `pt-BR` is a language, even beside a file or folder of that name."""
    return not re.fullmatch(r"[a-zA-Z]{2,3}([-_][a-zA-Z]{2})?", stop_words)


def check_file(path: StrPath | None, kind: str, *, overwrite: bool) -> None:
    """`check_output` for a file that is written only on request."""
    if path is None:
        refuse("--overwrite", reason="when no file is written")
    check_output(path, kind, overwrite=overwrite)


def check_image(path: StrPath | None, *, overwrite: bool) -> None:
    """`check_file` for a plot, whose extension must name a kind of image."""
    check_file(path, IMAGE, overwrite=overwrite)
    if path is not None:
        from textbits.report.images import image_format

        image_format(path)


def _checked(corpora: list[Corpus]) -> list[Corpus]:
    """Refuse a reading flag that applies to none of the files."""
    sources = [source for corpus in corpora for source in corpus.sources]
    if not corpora:
        refuse(*FILE_FLAGS, reason="on --text, only on files")
    for flag in given(*_ARGUMENTS) if sources else ():
        if flag == "--per" and sources[0].is_cut_finely:
            continue
        kinds = (formats.FORMATS[_format(source, flag)] for source in sources)
        if not any(kind.heeds(_ARGUMENTS[flag]) for kind in kinds):
            raise UsageError(
                f"{flag} has no effect on {sources[0]}, which is read as "
                f"{_format(sources[0], flag)}. Leave it out, or correct that with --input-format."
            )
    return corpora


def _format(source: Source, flag: str) -> str:
    """A file that only its fields could show to be a table is given the benefit of the doubt."""
    return str(formats.settled(source, wants_fields=flag not in ("--per", "--main-text")).format)
