"""Folders and globs become files."""

import glob
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from textbits.core.errors import TextbitsError, UsageError
from textbits.core.outputs import REPORT, is_of_kind
from textbits.core.progress import note
from textbits.core.redaction import links, redact
from textbits.corpus import foreign
from textbits.corpus.formats import MAILDIR, format_by_name
from textbits.corpus.source import extension
from textbits.corpus.spool import STANDARD_INPUT
from textbits.corpus.urls import Url, file_part, is_url, local_file

# The layout of a folder that `filter` wrote. Its state is hidden, and so is never read as text.
KEPT, DROPPED, SCORES, SUMMARY = "kept", "dropped", "scores", "summary.json"
FILTER_STATE = ".textbits-filter"
RECEIPTS = f"{FILTER_STATE}/receipts"

_WILDCARD = re.compile(r"[*?[]")
_HIDDEN = (".", "~$", "__MACOSX")  # also Office's lock files and the litter of an unpacked zip
_MAIL_SERVERS_FILES = re.compile(
    r"dovecot[\w.-]*\.(?:index|log)\b.*|(?:dovecot|courier|maildir|subscriptions)[\w-]*(?:\.lock)?"
)
_TABLE_LOG = re.compile(r"(?:^|/)(?:(_delta_log)/|metadata/[^/]*\.metadata\.json$)")
_DATASETS_OWN = re.compile(
    r"(?:state|dataset_info|dataset_dict)\.json|(?:cache-|indices)\w*\.arrow"
)
_KEPT = re.compile(rf"(?:^|/)(?={KEPT}/)")
_NOT_KEPT = re.compile(rf"(?:^|/)(?={DROPPED}/|{SCORES}/|{re.escape(SUMMARY)}$)")


class Found(NamedTuple):
    """A file, and whether it is a pipe. For the other fields, see `Source`."""

    path: str
    name: str
    root: str = ""
    pipe: bool = False
    incidental: bool = False
    url: Url | None = None


@dataclass
class Finder:
    """Expands paths, and remembers what it `skipped`. With `any_kind`, extensions do not matter."""

    any_kind: bool = False
    skipped: list[str] = field(default_factory=list)

    def expand(self, path: str) -> list[Found]:
        """The files that one path stands for, in sorted order; at least one."""
        if path == STANDARD_INPUT:
            return [Found(path, "stdin", pipe=True)]
        url = Url(path) if is_url(path) else None
        try:
            found = self._remote(url) if url else self._local(path)
        except OSError as error:
            raise TextbitsError(
                f"Cannot read {url or error.filename or path}: {error.strerror or error}. "
                "Check the path and its permissions."
            ) from error
        if not found:
            top = Path(path).parent if Path(path).name in MAILDIR else Path(path)
            if not url and all((top / name).is_dir() for name in MAILDIR):
                raise TextbitsError(f"The mail folder {path} has no messages. Check the path.")
            kinds = {foreign.EXTENSIONS.get(extension(file)) for file in self.skipped}
            remedy = 'To read files with other extensions, add `format="text"`'
            if known := sorted(filter(None, kinds)):
                remedy = f"It has {known[0].name}, for one. {known[0].remedy}"
            raise TextbitsError(
                f"{url or path} holds no file of a kind that textbits reads. {remedy}."
            )
        return found

    def _local(self, path: str) -> list[Found]:
        if path.startswith("~") and not os.path.lexists(path):
            path = os.path.expanduser(path)  # noqa: PTH111 - Path raises if there is no home
        if os.path.isdir(path):  # noqa: PTH112 - Path("") is a folder
            root, like_folder, files = path, True, list(self._walk(path, set()))
        elif os.path.exists(path):  # noqa: PTH110
            pipe = not stat.S_ISREG(Path(path).stat().st_mode)
            return [Found(path, Path(path).name, pipe=pipe)]
        elif _WILDCARD.search(path) and (matches := sorted(set(_glob(path)))):
            seen: set[str] = set()
            files = list(dict.fromkeys(file for top in matches for file in self._walk(top, seen)))
            root, like_folder = _fixed_part(path), _is_like_folder(path, files)
        else:
            raise _missing(path)
        found = [Found(file, _below(file, root), root or ".") for file in files]
        found = _only_kept(_without_copies(found), lambda name: Path(root, name).exists())
        return self._readable(found) if like_folder else found

    def _remote(self, url: Url) -> list[Found]:
        with url.located() as (system, path):
            if system.isfile(path):
                name = file_part(str(url)).rstrip("/").rpartition("/")[2]
                return [Found(str(url), name, url=url)]
            pattern = file_part(path) if is_url(path) else path
            folder = system.isdir(path)
            matches = [path] if folder else system.glob(path) if _WILDCARD.search(pattern) else []
            if not matches:
                raise _missing(str(url))
            top = pattern.rstrip("/") if folder else _fixed_part(pattern)
            files = sorted({file for match in matches for file in system.find(match)})
            names = [file[len(top) :].lstrip("/") for file in files]
        depth = 0 if folder else pattern[len(top) :].strip("/").count("/") + 1
        found, root = [], str(url.beside(depth, ""))
        for name in names:
            file = url.beside(depth, name)
            if any(step.startswith(_HIDDEN) for step in name.split("/")):
                self.skipped.append(str(file))
            else:
                shown = file_part(str(file)).removeprefix(file_part(root)) if is_url(path) else name
                found.append(Found(str(file), shown, root, url=file))
        found = _only_kept(found, lambda inner: url.beside(depth, inner).exists())
        return self._readable(found) if folder or _is_like_folder(pattern, names) else found

    def _walk(self, top: str, seen: set[str]) -> Iterator[str]:
        """The files at or under `top`. A folder is entered once, however many links lead to it."""
        pending = [top]
        while pending:
            path = pending.pop()
            if os.path.isfile(path):  # noqa: PTH113
                yield path
            elif not Path(path).is_dir():
                self.skipped.append(path)
            elif (place := os.path.realpath(path)) not in seen:  # some disks number no folders
                seen.add(place)
                entries = sorted(os.scandir(path), key=lambda e: e.name, reverse=True)
                in_maildir = any(entry.name == "cur" for entry in entries)
                for entry in entries:
                    shown = entry.name if path == "." else entry.path
                    is_servers = in_maildir and _belongs_to_mail_server(entry)
                    if is_servers or entry.name == FILTER_STATE:  # neither is worth a note
                        continue
                    hidden = entry.name.startswith(_HIDDEN) and not _is_mail_folder(entry)
                    (self.skipped if hidden else pending).append(shown)

    def _data_files(self, found: list[Found]) -> list[Found]:
        """Leave out what Spark, Hive and Hugging Face keep beside a table's files."""
        parts = [file.name for file in found if extension(file.name) in (".parquet", ".arrow")]
        if not parts:
            return found
        for file in found:
            if log := _TABLE_LOG.search(file.name):
                raise TextbitsError(
                    f"{file.root} holds a {'Delta' if log[1] else 'Iceberg'} table, whose files "
                    "include deleted rows. Export its present rows as Parquet."
                )
        saved = {n.removesuffix("state.json") for _, n, *_ in found if n.endswith("state.json")}

        def is_data(name: str) -> bool:
            folder = name[: name.rfind("/") + 1]
            if _DATASETS_OWN.fullmatch(name[len(folder) :]):
                return not (folder in saved or name.endswith("dataset_dict.json"))
            is_part = extension(name) in (".parquet", ".arrow") or "_temporary/" in name
            return not (is_part and "/_" in f"/{name}")

        self.skipped += [file.path for file in found if not is_data(file.name)]
        return [file for file in found if is_data(file.name)]

    def _readable(self, found: list[Found]) -> list[Found]:
        """The files of a known kind."""
        found = self._data_files(found)
        kinds = ["any" if self.any_kind else format_by_name(file.path) for file in found]
        for i, file in enumerate(found):
            if kinds[i] == "html" and not file.url and is_of_kind(Path(file.path), REPORT):
                kinds[i] = None  # a report on these texts is not one of them
        self.skipped += [file.path for file, kind in zip(found, kinds, strict=True) if not kind]
        known = [file for file, kind in zip(found, kinds, strict=True) if kind]
        mixed = len({*kinds} - {None}) > 1
        return [file._replace(incidental=True) for file in known] if mixed else known


def slashed(path: str) -> str:
    """The path with forward slashes, which every system accepts."""
    return path.replace(os.path.sep, "/")


def resolver() -> Callable[[str], str]:
    """A function that gives one spelling for each place: absolute, with no link and `slashed`.

    It takes a URL in its public form. It remembers folders, so that it is quick on many files.
    """
    real_folder = cache(os.path.realpath)

    def resolve(path: str) -> str:
        if path.startswith(("file://", "local://")):
            with Url(path).located() as (_, local):
                path = local
        if is_url(path):
            *inner, outer = links(path.rstrip("/"))
            archive = local_file(path) if inner else None
            return "::".join([*inner, resolve(archive) if archive else outer])
        folder, name = os.path.split(path)
        if name in ("", ".", "..") or os.path.islink(path):  # noqa: PTH114
            return slashed(os.path.realpath(path))
        return f"{slashed(real_folder(folder)).rstrip('/')}/{name}"

    return resolve


def each_once(found: list[Found]) -> list[Found]:
    """The files without those that an earlier path has led to already."""
    resolve = resolver()
    firsts: dict[str, Found] = {}
    places = (file.path if file.pipe else os.path.normcase(resolve(file.path)) for file in found)
    repeats = []
    for file, place in zip(found, places, strict=True):
        if (first := firsts.setdefault(place, file)) is not file:
            if file.url and file.url.has_secret and file.url != first.url:
                raise UsageError(
                    f"{file.path} is named with two passwords or keys, which may lead to two "
                    "files. Name it once, or download each under a name of its own."
                )
            repeats.append(file.path)
    if repeats:
        note(f"Files named more than once are read once: {len(repeats):,}, such as {repeats[0]}.")
    return list(firsts.values())


def _without_copies(found: list[Found]) -> list[Found]:
    """Leave out what `filter` made from files that are found too, or each text would come twice."""
    outputs = {file.path[: at.end()] for file in found for at in _KEPT.finditer(slashed(file.path))}
    filled = (file.path for file in found if Path(file.path).stat().st_size)
    places = set(map(resolver(), filled)) if outputs else set()
    copies = {
        slashed(output) + name
        for output in outputs
        for page in Path(output, RECEIPTS).glob("*")
        for inputs, names in _accounts_on(page)
        if inputs and places.issuperset(inputs)
        for name in names
    }
    others = [file for file in found if slashed(file.path) not in copies]
    if results := len(found) - len(others):
        note(f"Results of filter are not read beside their inputs: {results:,} files.")
    return others


def _accounts_on(page: Path) -> list[tuple[list[str], list[str]]]:
    """Some inputs and their results, from a page of receipts: see `jobs.filter.ledger`."""
    import json

    with suppress(OSError, ValueError, TypeError, LookupError):
        if isinstance(rows := json.loads(page.read_bytes()), dict):
            return [(list(rows["inputs"]), list(rows["files"]))]
        return [([row[0]], list(row[5])) for row in rows]
    return []


def _only_kept(found: list[Found], exists: Callable[[str], bool]) -> list[Found]:
    """Leave out what `filter` dropped, and its scores. `exists` looks a name up below the root."""
    is_output = cache(lambda folder: exists(folder + FILTER_STATE))
    kept = [
        file
        for file in found
        if not any(is_output(file.name[: at.end()]) for at in _NOT_KEPT.finditer(file.name))
    ]
    if len(kept) < len(found):
        note(
            f"Of the results of filter in {found[0].root}, only {KEPT}/ is read. "
            f"To read {DROPPED}/ or {SCORES}/, give its path."
        )
    for folder in sorted({f.name[: at.end()] for f in kept for at in _KEPT.finditer(f.name)}):
        if is_output(folder) and not exists(folder + SUMMARY):
            note(f"The run of filter into {found[0].root}/{folder} has not finished. Run it again.")
    return kept


def _belongs_to_mail_server(entry: os.DirEntry[str]) -> bool:
    """Is it what a server keeps beside the messages? A user's folder may have the same name."""
    is_named = _MAIL_SERVERS_FILES.fullmatch(entry.name)
    return bool(is_named) and (not entry.is_dir() or entry.name.startswith("courierimap"))


def _is_mail_folder(entry: os.DirEntry[str]) -> bool:
    """A Maildir's subfolders have names such as `.Junk`."""
    return entry.is_dir() and any(Path(entry, name).is_dir() for name in MAILDIR)


def _is_like_folder(pattern: str, files: list[str]) -> bool:
    """A glob that ends in `*` is like a folder, if it matches any file of a known kind."""
    return slashed(pattern).endswith(("*", "/")) and any(map(format_by_name, files))


def _glob(pattern: str) -> Iterator[str]:
    """Like `glob.glob`, except that `**` follows no link: a loop of them would never end."""
    parts = slashed(pattern).split("/")
    if "**" not in parts:
        yield from glob.iglob(pattern)  # noqa: PTH207 - may be absolute
        return
    star = parts.index("**")
    rest = "/".join(parts[star + 1 :]) or "*"
    for top in glob.iglob("/".join(parts[:star]) + "/") if star else ["."]:  # noqa: PTH207
        for folder, inner, _ in os.walk(top):
            inner[:] = [name for name in inner if not name.startswith(_HIDDEN)]
            matches = _glob(f"{glob.escape(slashed(folder).rstrip('/'))}/{rest}")
            yield from (match if star else match[2:] for match in matches)


def _fixed_part(pattern: str) -> str:
    """The folder above a glob's first wildcard."""
    return slashed(_WILDCARD.split(pattern)[0]).rpartition("/")[0]


def _below(path: str, root: str) -> str:
    return slashed(path).removeprefix("" if root == "." else slashed(root)).lstrip("/")


def _missing(path: str) -> TextbitsError:
    is_pattern = _WILDCARD.search(file_part(path))
    path = redact(path, [path])  # it may be a URL that has lost its protocol
    if is_pattern:
        return TextbitsError(f"No file matches {path}. Check the pattern.")
    if is_url(path):
        return TextbitsError(f"{path} does not exist, or access is refused. Check the URL.")
    return TextbitsError(f"{path or repr(path)} does not exist. Check the path.")
