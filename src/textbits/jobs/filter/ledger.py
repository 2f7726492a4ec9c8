"""Which files in the output folder are ours, which shards are finished, and what may be deleted.

A shard's files are written as drafts and synced. Its receipt, with the size and hash of each, is
written next, and only then are they renamed. So wherever a run is killed, every file of ours is on
a receipt, and nothing is deleted unless its hash is on one.

Results that replace others stay among the drafts, "staged", until the whole run is done, and then
take their place in one `Transaction`. The results of an input that has gone stay for good. Those
of an input that has changed may be all that is left of its old records, so they are set aside,
unless the new results hold them too.
"""

import io
import json
import os
import posixpath
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from textbits.core.errors import TextbitsError
from textbits.core.outputs import Readers, readers, record_input, refuse_inputs
from textbits.core.progress import note
from textbits.core.redaction import public_url
from textbits.corpus.paths import DROPPED, FILTER_STATE, KEPT, RECEIPTS, SCORES, SUMMARY
from textbits.corpus.shards import unseen
from textbits.corpus.urls import is_url
from textbits.jobs.filter.folder import DRAFTS, Draft, Folder, Status, digest_of
from textbits.jobs.filter.journal import Transaction, matching, recover, require_room
from textbits.jobs.filter.plan import UNSETTLED, Input, Layout

Map = Callable[[Callable[[Any], Any], list[Any]], Iterator[Any]]
File = tuple[int, str, str]  # its size, its hash, and the name of its draft

_REPLACED = f"{FILTER_STATE}/replaced"
_RUN_TOKEN = f"{FILTER_STATE}/run"
_FILES_PER_CHECK = 16
# The first layout of receipts counted documents by a reason's place in this list.
_FIRST_REASONS = " length language confidence entropy label probability unknown ratio perplexity"


class Key(NamedTuple):
    """Hashes of all that results depend on: the input as it was read, and the rules."""

    content: str
    settings: str


@dataclass(eq=False, slots=True)
class Receipt:
    """What one shard wrote and counted. It is `part` of the `parts` of an input in `root`.

    `size` and `stamp` are the input's, and `home` is where the output folder then was. `gone` says
    that a later run found the input deleted or emptied. `examples` are of what was dropped.
    """

    input: str
    root: str
    key: Key
    part: int
    parts: int
    files: dict[str, File]
    counts: dict[str, int]
    size: int = 0
    stamp: str = ""
    home: str = ""
    gone: bool = False
    examples: Sequence[Any] = ()

    @property
    def has_text(self) -> bool:
        """Was any read, whether kept or dropped? An empty pipe can count as one document."""
        counted = "reason:" if self.is_of_first_layout else "reason bytes:"
        return any(count for name, count in self.counts.items() if name.startswith(counted))

    @property
    def is_of_first_layout(self) -> bool:
        """Then it says neither which input a file came from, nor whether that has changed since."""
        return not self.key.content and self.input != SUMMARY

    @property
    def only_scored(self) -> bool:
        """Did documents pass that were written nowhere, as with `scores_only`?"""
        return bool(self.counts.get("reason:")) and all(n.startswith(SCORES) for n in self.files)


_ROW = attrgetter(*(each.name for each in fields(Receipt)))


@dataclass(frozen=True)
class Hold:
    """One run's hold on the folder, which travels to its workers.

    A later run takes it over, and then this one's tasks, which may outlive their caller on a
    cluster, can commit nothing.
    """

    folder: Folder
    token: str = field(default_factory=lambda: secrets.token_hex(12))

    def require(self) -> None:
        """Stop unless this process sees the folder, and it is still this run's."""
        holder = self.folder.read(_RUN_TOKEN)
        if holder is None:
            raise unseen(self.folder.root)
        if holder != self.token.encode():
            raise TextbitsError(
                f"Another run has taken over {self.folder.root}, or a worker has another folder "
                "by that name. Give each run a folder of its own, which all its workers share."
            )

    def commit(self, page: str, receipts: Sequence[Receipt], stage: bool) -> None:
        """Record a task's receipts on one page and, unless they are staged, publish their files."""
        names = {draft: name for r in receipts for name, (_, _, draft) in r.files.items()}
        self.folder.sync(names)
        self.require()
        self.folder.write(f"{RECEIPTS}/{page}", _page_of(receipts).encode())
        if not stage:
            self.folder.publish(names)


def file_of(draft: Draft) -> File:
    """A finished draft, as a receipt lists it."""
    return draft.tell(), draft.digest.hexdigest(), draft.name


class Ledger:
    """The caller's view of the folder. `settle` sorts its receipts, and `finish` ends the run."""

    def __init__(self, folder: Folder, inputs: list[Input], layout: Layout) -> None:
        self.hold = Hold(folder)
        self.finished: list[Receipt] = []  # of this run's inputs
        self.orphans: list[Receipt] = []  # of inputs that have gone, or are no longer named
        self.strangers: set[str] = set()  # files that are not as we wrote them
        self._folder = folder
        self._inputs, self._layout = inputs, layout
        self._is_in_memory = not any(each.stamp or each.source.spool for each in inputs)
        self._outdated: set[Receipt] = set()
        self._superseded: list[Receipt] = []  # those of them whose input has changed since
        self._amended: set[Receipt] = set()  # whose pages must be written again
        self._obsolete: dict[str, tuple[Status, str]] = {}  # published and outdated, with hashes
        self._drafts: dict[str, Status] = {}
        self._page_statuses: dict[str, Status] = {}
        self._pages: dict[str, list[Receipt]] = {}
        self._overwrite = False
        self._summary_access = folder.access(SUMMARY)
        self._read_pages()

    @property
    def receipts(self) -> list[Receipt]:
        """Those of every shard in the folder."""
        return [r for page in self._pages.values() for r in page if r.input != SUMMARY]

    @property
    def replaces(self) -> bool:
        """Are there old results, which must stay until all the new ones are whole?"""
        return bool(self._obsolete.keys() - {SUMMARY})

    def refuse_other_work(self) -> None:
        """Stop if the folder holds only results that have nothing to do with the inputs."""
        inputs = {each.name for each in self._inputs}
        roots = {each.root for each in self._inputs} - {""}
        receipts = self.receipts
        if receipts and not any(r.input in inputs or r.root in roots for r in receipts):
            other = min(receipt.input for receipt in receipts)
            other = "a pipe or texts in memory" if other.startswith("-") else other
            raise TextbitsError(
                f"{self._folder.root} holds the results for other inputs, such as {other}. "
                "Choose another folder, or delete those results with `overwrite=True`."
            )
        if not self._layout.kept and any(
            not n.startswith(SCORES) for r in receipts for n in r.files
        ):
            raise TextbitsError(
                f"{self._folder.root} holds records, which `scores_only=True` would remove. "
                "Choose another folder, or allow that with `overwrite=True`."
            )
        for page in self._pages.values():
            gone = [r.input for r in page if r.is_of_first_layout and r.input not in inputs]
            if 0 < len(gone) < len(page):
                raise TextbitsError(
                    f"{self._folder.root} was written by an earlier textbits, which kept no "
                    f"separate account of {gone[0]}. Name that input too, or choose another folder."
                )

    @contextmanager
    def held(self) -> Iterator[None]:
        """Take the folder, and leave no drafts in it but those that are staged."""
        for name in (DRAFTS, *self._layout.folders):
            self._folder.make(name)
        self._restrict()
        take_over = partial(self._folder.write, _RUN_TOKEN, self.hold.token.encode())
        with self._folder.locked(if_held=take_over):
            self._clear_drafts()  # they may be what fills the disk
            take_over()
            recover(self._folder)
            self._clear_drafts()  # so that a task already past its last check has nothing to rename
            self._read_pages()
            self._drafts = self._folder.listing(DRAFTS)
            try:
                yield
            finally:
                with suppress(OSError, TextbitsError):
                    self.hold.require()
                    self._clear_drafts()

    def admit(self, left_out: Sequence[Input]) -> None:
        """Add to the inputs some files that `where` rules out, so that their results go."""
        self._inputs += left_out
        names = {each.name for each in left_out}
        if losing := {r.input for r in self.receipts if r.files and r.input in names}:
            note(
                "The results of files that `where` now leaves out go when this run is done: "
                f"{len(losing):,}, such as {min(losing)}."
            )

    def without_emptied(self) -> list[Input]:
        """The inputs, less those that had records and now have none, as after a failed download.

        Those count as gone. A file that comes after one that is gone, with the same name and
        another size, is a new input, and the old one's results take a name of their own.
        """
        named, emptied = {each.name: each for each in self._inputs}, self._emptied()
        for receipt in self.receipts:
            each = named.get(receipt.input)
            if not receipt.gone and (receipt.input in emptied if each else _is_deleted(receipt)):
                receipt.gone = True
                self._amended.add(receipt)
            elif receipt.gone and each and each.name not in emptied:
                if each.size != receipt.size:
                    receipt.input += f" (an earlier file, {receipt.stamp[:8]})"
                else:
                    receipt.gone = False
                self._amended.add(receipt)
        return [each for each in self._inputs if each.name not in emptied]

    def refuse_emptied(self) -> None:
        """Stop if `overwrite` would delete the records of an input that is named, and has none."""
        if emptied := self._emptied():
            raise TextbitsError(
                f"{min(emptied)} now has no records, so its results are left as they are. "
                "Check it, or delete it to let `overwrite=True` delete them."
            )

    def _emptied(self) -> set[str]:
        named = {each.name: each for each in self._inputs}
        changed = {
            r.input
            for r in self.receipts
            if r.files and r.input in named and _has_changed(r, named[r.input])
        }
        return {name for name in changed if named[name].is_empty()}

    def besides(self, names: Collection[str]) -> list[Receipt]:
        """The receipts of the results that stay, for all other inputs than these."""
        generations: dict[str, dict[Key, list[Receipt]]] = defaultdict(lambda: defaultdict(list))
        for receipt in self.receipts:
            if receipt.input not in names:
                generations[receipt.input][receipt.key].append(receipt)
        best = (max(by_key.values(), key=self._preference) for by_key in generations.values())
        return [receipt for generation in best for receipt in generation]

    def with_kept_records(self, orphans: Sequence[Receipt]) -> list[Receipt]:
        """The orphans whose kept records are sure to be in their place when this run is done.

        The user may have deleted some, or a stopped run staged them under another input's name.
        """
        found = self._folder.listing(KEPT) if orphans else {}
        owners = defaultdict(set)
        for receipt in self.receipts:
            for name in receipt.files:
                owners[name].add(receipt.input)
        return [
            r
            for r in orphans
            if not r.stamp.endswith(UNSETTLED)  # its scores may be those of other records
            and all(len(owners[name]) == 1 for name in self._staged_by(r).values())
            and all(name in found for name in self._published_by(r) if name.startswith(KEPT))
        ]

    def content_of(self, receipt: Receipt, name: str) -> bytes | None:
        """One of a receipt's files, if it is still as it was written."""
        _, digest, draft = receipt.files[name]
        content = self._folder.read(draft if draft in self._drafts else name)
        return content if content and digest_of(io.BytesIO(content)) == digest else None

    def settle(self, keys: Mapping[str, Key], overwrite: bool, spread: Map) -> None:
        """Find what is finished, orphaned or outdated, given each input's key. No file changes."""
        published, self._overwrite = self._folder.published(), overwrite
        self._drafts = self._folder.listing(DRAFTS)
        current = [r for r in self.receipts if keys.get(r.input) == r.key]
        orphans = [] if overwrite else self.besides(keys)
        whole = self._whole(current, published | self._drafts, spread)
        finished = {(r.input, r.part): r for r in whole}.values()
        standing = {name for r in (*finished, *orphans) for name in self._published_by(r)}
        # Stopped runs may have staged files under one name, or under names that are now to stay.
        self.finished, self.orphans, taken = [], [], set(standing)
        for some, staying in ((finished, self.finished), (orphans, self.orphans)):
            for receipt in some:
                if taken.isdisjoint(names := self._staged_by(receipt).values()):
                    staying.append(receipt)
                    taken.update(names)
        every = {receipt for page in self._pages.values() for receipt in page}
        self._outdated = every.difference(self.finished, self.orphans)
        if overwrite:
            if unnamed := {receipt.input for receipt in self.receipts} - keys.keys():
                note(
                    "The results of inputs that are not named are deleted when this run is done: "
                    f"{len(unnamed):,}, such as {min(unnamed)}."
                )
        else:
            self._supersede((each.name, each.stamp) for each in self._inputs if each.name in keys)
        suspects = [
            (name, receipt.files[name][1])
            for receipt in self._outdated
            for name in self._published_by(receipt)
            if name in published and name not in standing
        ]
        self._obsolete = {n: (published[n], digest) for n, digest in self._intact(suspects, spread)}
        self.strangers = published.keys() - standing - self._obsolete.keys()

    def begin(self, names: Iterable[str]) -> None:
        """Refuse to write over a stranger's file, and forget what the run has no use for."""
        staged = (n for r in (*self.finished, *self.orphans) for n in self._staged_by(r).values())
        needed, unsplit = {*names, *staged, SUMMARY}, self._layout.unsplit
        needed.update([name for name in self.strangers if unsplit(name) in needed])
        require_room(self._folder, needed, self.strangers)
        for name in () if self._overwrite else self._obsolete.keys() - {SUMMARY}:
            if (access := self._folder.access(name)) and not access.st_mode & 0o222:
                raise TextbitsError(
                    f"{self._folder.path(name)} is write-protected. Choose another folder, or "
                    "replace it with `overwrite=True`."
                )
        refuse_inputs([self._folder.path(name) for name in self._obsolete])
        leaving = set() if self.replaces else set(self._obsolete)  # at most the summary
        staying = self._obsolete.keys() - leaving
        useless = {r for r in self._outdated if staying.isdisjoint(self._published_by(r))}
        self._replace(
            useless - {r for r in self._superseded if self._staged_by(r)}, leaving, {}, {}
        )

    def finish(self, receipts: Sequence[Receipt], summary: bytes) -> None:
        """Replace the old results by the new, which are all whole, and write the summary."""
        self.hold.require()
        has_text = any(r.has_text for r in set(receipts).difference(self.orphans))
        if any(r.has_text for r in self._outdated) and not has_text:
            raise TextbitsError(
                f"No text was read, so the results in {self._folder.root} are left as they "
                "are. Check the input, or choose another folder."
            )
        self._drafts = self._folder.listing(DRAFTS)
        staged = {draft: name for r in receipts for draft, name in self._staged_by(r).items()}
        if staged or self._obsolete:
            published = self._folder.published()  # the user may have been at work meanwhile
            self._obsolete = {n: s for n, s in self._obsolete.items() if published.get(n) == s[0]}
            require_room(self._folder, staged.values(), published.keys() - self._obsolete.keys())
            self._folder.require_renames({name.rpartition("/")[0] for name in self._obsolete})
        if not self._overwrite:  # an input may have changed while it was read
            self._supersede((r.input, r.stamp) for r in set(receipts).difference(self.orphans))
        self._pass_on(receipts)
        self._replace(set(self._outdated), self._obsolete, self._to_set_aside(receipts), staged)
        for name in {KEPT, DROPPED}.difference(self._layout.folders):
            self._folder.remove_if_empty(name)
        with self._folder.draft() as draft:
            draft.write(summary)
        self._folder.pass_on(self._summary_access, draft.name, SUMMARY)
        receipt = Receipt(SUMMARY, "", Key("", ""), 0, 1, {SUMMARY: file_of(draft)}, {})
        self.hold.commit(SUMMARY, [receipt], stage=False)

    def _restrict(self) -> None:
        """Keep out whoever may not read the inputs. Even the names of `dropped` files tell much."""
        allowed = Readers(everyone=not self._is_in_memory)  # nothing tells who may read those texts
        for name in (FILTER_STATE, *self._layout.folders):  # each may be a link to elsewhere
            allowed &= readers(self._folder.path(name))
        self._folder.restrict(allowed)
        folders = KEPT, DROPPED, SCORES, FILTER_STATE
        closed = [name for name in folders if self._folder.close(name, allowed)]
        if closed and self._pages:
            note(f"{self._folder.path(closed[0])} is now as private as its sources.")

    def _supersede(self, versions: Iterable[tuple[str, str]]) -> None:
        """Given the named inputs and their stamps, find the outdated results of other versions.

        An orphan cannot be read again, so it counts as a version only if its results are the best.
        """
        stamps, orphans = defaultdict(set), defaultdict(list)
        for receipt in self.orphans:
            orphans[receipt.input].append(receipt)
        best = (r for own in orphans.values() if all(self._preference(own)) for r in own)
        for name, stamp in (*versions, *((r.input, r.stamp) for r in best)):
            stamps[name].add(stamp)
        self._superseded = [
            r
            for r in self._outdated
            if r.is_of_first_layout or (r.stamp and stamps[r.input] != {r.stamp})
        ]

    def _pass_on(self, new: Sequence[Receipt]) -> None:
        """Give new files the owner and mode of the old.

        A file with a new name, as after `split_by`, takes after another of the same input.
        """
        earlier: dict[tuple[str, str], str] = {}
        for old in self._outdated:
            for name in self._obsolete.keys() & old.files.keys():
                key = old.input, name.partition("/")[0]
                earlier[key] = min(name, earlier.get(key, name))
        for receipt in new:
            for draft, name in self._staged_by(receipt).items():
                kin = (earlier.get((receipt.input, top)) for top in (name.partition("/")[0], KEPT))
                if model := name if name in self._obsolete else next(filter(None, kin), None):
                    self._folder.pass_on(self._folder.access(model), draft, name)

    def _to_set_aside(self, new: Sequence[Receipt]) -> dict[str, str]:
        """Where the old records of changed inputs go, unless a new file starts with them.

        That goes for staged ones too, which a stopped run read from a version that is now lost.
        """
        successors = {(r.input, r.part): r.files.values() for r in new} if self._superseded else {}
        namesakes = {name: [file] for r in new if successors for name, file in r.files.items()}

        def lives_on(old: Receipt, name: str, size: int, digest: str) -> bool:
            heirs = (
                namesakes.get(name)
                if old.is_of_first_layout
                else successors.get((old.input, old.part))
            )
            for new_size, new_digest, draft in heirs or ():
                if new_digest == digest:
                    return True
                if new_size > size and draft in self._drafts:
                    with self._folder.open(draft) as stream:
                        if digest_of(stream, size) == digest:
                            return True
            return False

        place = f"{_REPLACED}/{self.hold.token}"
        moves, names = {}, []
        for old in self._superseded:
            for name, (size, digest, draft) in old.files.items():
                is_here = draft in self._drafts or name in self._obsolete
                if (
                    is_here
                    and not name.startswith(SCORES)
                    and not lives_on(old, name, size, digest)
                ):
                    names.append(name)
                    if draft in self._drafts:
                        moves[draft] = f"{place}/staged-{digest[:8]}/{name}"
                    else:
                        moves[name] = f"{place}/{name}"
        if moves:
            # They may hold what is now dropped or masked, in a place where nobody would look.
            self._folder.make(_REPLACED)
            self._folder.close(_REPLACED, Readers(everyone=False))
            note(
                f"Inputs have changed or gone, so their old results, such as {min(names)}, are "
                f"moved to {self._folder.path(place)}. Delete them if you do not need them."
            )
        return moves

    def _replace(
        self,
        forgotten: set[Receipt],
        leaving: Collection[str],
        aside: Mapping[str, str],
        arriving: Mapping[str, str],
    ) -> None:
        """As one change, move and delete files, drop receipts, and record the amended ones."""
        going = {name: self._obsolete[name][1] for name in leaving}
        for receipt in forgotten:
            going |= {d: digest for _, digest, d in receipt.files.values() if d in self._drafts}
        changed, pages = forgotten | self._amended, {}
        for name, page in self._pages.items():
            if not changed.isdisjoint(page):
                page[:] = [receipt for receipt in page if receipt not in forgotten]
                pages[name] = _page_of(page) if page else ""
        Transaction(going, aside, pages, arriving).commit(self._folder)
        self._obsolete = {name: file for name, file in self._obsolete.items() if name not in going}
        self._outdated -= forgotten
        self._amended.clear()

    def _preference(self, generation: list[Receipt]) -> tuple[bool, bool, bool]:
        """Of an orphan's results, the best have every part, hold records, and are published.

        Staged ones may come from a mistaken run, which was stopped for that reason.
        """
        complete = len({receipt.part for receipt in generation}) >= generation[0].parts
        has_records = not any(receipt.only_scored for receipt in generation)
        return complete, has_records, any(map(self._published_by, generation))

    def _staged_by(self, receipt: Receipt) -> dict[str, str]:
        """The names that a receipt's drafts are still to be given."""
        return {
            draft: name for name, (_, _, draft) in receipt.files.items() if draft in self._drafts
        }

    def _published_by(self, receipt: Receipt) -> list[str]:
        return [name for name, (_, _, draft) in receipt.files.items() if draft not in self._drafts]

    def _whole(
        self, receipts: list[Receipt], found: dict[str, Status], spread: Map
    ) -> list[Receipt]:
        """Those whose files are all as written. One untouched since a run ended is trusted."""
        end = self._page_statuses.get(f"{RECEIPTS}/{SUMMARY}", Status(0, None)).changed
        pages = (
            page
            for name, page in self._pages.items()
            if end and self._page_statuses[name].changed <= end
        )
        vouched = {receipt for page in pages for receipt in page}
        doubts: dict[Receipt, list[tuple[str, str]]] = {}
        for receipt in receipts:
            doubts[receipt] = []
            for name, (size, digest, draft) in receipt.files.items():
                where = draft if draft in found else name
                if (status := found.get(where)) is None or status.size != size:
                    del doubts[receipt]
                    break
                if receipt not in vouched or status.changed >= end:
                    doubts[receipt].append((where, digest))
        intact = self._intact([file for files in doubts.values() for file in files], spread)
        return [receipt for receipt, files in doubts.items() if intact.issuperset(files)]

    def _intact(self, files: list[tuple[str, str]], spread: Map) -> set[tuple[str, str]]:
        """Those of these names and hashes that match."""
        step = max(_FILES_PER_CHECK, len(files) // 1024)
        groups = [files[start : start + step] for start in range(0, len(files), step)]
        return {file for some in spread(partial(matching, self._folder), groups) for file in some}

    def _read_pages(self) -> None:
        statuses = self._folder.listing(RECEIPTS)
        if statuses != self._page_statuses:
            self._pages = {name: _receipts_on(self._folder.read(name)) for name in sorted(statuses)}
            self._page_statuses = statuses
            # Examples and ids may outlive the private input that they came from.
            for name in () if self._is_in_memory else self._pages:
                if access := self._folder.access(name):
                    record_input(access, self._folder.path(name))
            self._follow_move()

    def _follow_move(self) -> None:
        """If the folder has moved, know the inputs that have moved along with it."""
        here = self._folder.root
        moved = [r for r in self.receipts if r.home not in ("", here) and not is_url(r.home)]
        places = {p for each in self._inputs for p in (each.name, each.root) if p} if moved else ()
        for receipt in moved:
            old = receipt.input, receipt.root
            new = [
                posixpath.normpath(f"{here}/{posixpath.relpath(f'/{path}', f'/{receipt.home}')}")
                if os.path.isabs(path)  # noqa: PTH117
                else path
                for path in old
            ]
            if not any(path in places for path in old) and any(path in places for path in new):
                receipt.input, receipt.root, receipt.home = *new, here

    def _clear_drafts(self) -> None:
        if drafts := self._folder.listing(DRAFTS):
            self._read_pages()
            staged = {draft for r in self.receipts for _, _, draft in r.files.values()}
            for name in drafts.keys() - staged:
                self._folder.remove(name)


def _has_changed(receipt: Receipt, now: Input) -> bool:
    return receipt.stamp not in ("", now.stamp)


def _is_deleted(receipt: Receipt) -> bool:
    return bool(receipt.stamp) and not is_url(receipt.input) and not os.path.lexists(receipt.input)


def _page_of(receipts: Iterable[Receipt]) -> str:
    return json.dumps(list(map(_ROW, receipts)), separators=(",", ":"))


def _receipts_on(page: bytes | None) -> list[Receipt]:
    """None, if the page is unreadable: its files then count as a stranger's, and are safe."""
    with suppress(ValueError, TypeError, KeyError, IndexError):
        rows = json.loads(page or b"")
        if isinstance(rows, dict):
            return _from_first_layout(**rows)
        return [Receipt(name, root, Key(*key), *rest) for name, root, key, *rest in rows]
    return []


def _from_first_layout(
    inputs: list[str], files: dict[str, tuple[int, str]], counts: dict[str, list[int]]
) -> list[Receipt]:
    """A page had one account for all its inputs, which goes to the first. No key matches theirs."""
    receipts = [
        Receipt(public_url(name), "", Key("", ""), 0, 1, {}, {}) for name in inputs or [SUMMARY]
    ]
    receipts[0].files = {name: (size, digest, "") for name, (size, digest) in files.items()}
    reasons = _FIRST_REASONS.split(" ")
    receipts[0].counts = {
        f"{name}:{reasons[i] if name == 'reason' else i}": count
        for name, row in counts.items()
        for i, count in enumerate(row)
    }
    return receipts
