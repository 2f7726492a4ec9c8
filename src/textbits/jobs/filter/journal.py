"""Changing several files of the output folder as one.

A change is written down before its first step. If a run is killed within it, the next run takes the
remaining steps before anything else, and so never has to interpret half of one.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from textbits.core.errors import TextbitsError
from textbits.corpus.paths import FILTER_STATE, SUMMARY
from textbits.jobs.filter.folder import DRAFTS, Folder, digest_of, folders_above

_JOURNAL = f"{FILTER_STATE}/journal"


@dataclass(frozen=True)
class Transaction:
    """Old files leave, pages of receipts are written again, and drafts arrive, in that order.

    `leaving` has each file's hash. A file that is not moved `aside` is deleted, as is an empty
    page. `arriving` has each draft's name.
    """

    leaving: Mapping[str, str] = field(default_factory=dict)
    aside: Mapping[str, str] = field(default_factory=dict)
    pages: Mapping[str, str] = field(default_factory=dict)
    arriving: Mapping[str, str] = field(default_factory=dict)

    def commit(self, folder: Folder) -> None:
        """Take all the steps, or leave the rest to `recover`."""
        if len(self.leaving) + len(self.pages) + len(self.arriving) > 1:
            folder.write(_JOURNAL, json.dumps(vars(self)).encode())
            self._take_steps(folder)
            _close_journal(folder)
        else:
            self._take_steps(folder)

    def _take_steps(self, folder: Folder) -> None:
        if SUMMARY in self.leaving:  # first, since it vouches for all the others
            folder.remove(SUMMARY)
        folder.publish({name: self.aside[name] for name in self.leaving if name in self.aside})
        deleted = [name for name in self.leaving if name not in self.aside and name != SUMMARY]
        deleted += [name for name, content in self.pages.items() if not content]
        for name in deleted:
            folder.remove(name)
        folder.sync({name.rpartition("/")[0] for name in deleted})
        for name, content in self.pages.items():
            if content:
                folder.write(name, content.encode())
        vacated = {above for name in self.leaving for above in folders_above(name)[:-1]}
        for name in sorted({*vacated, *self.arriving.values()} - {DRAFTS}, reverse=True):
            folder.remove_if_empty(name)
        folder.publish(self.arriving)


def recover(folder: Folder) -> None:
    """Finish the change that a run was killed in, if any. The user may have been at work since."""
    if (journal := folder.read(_JOURNAL)) is None:
        return
    change, drafts = Transaction(**json.loads(journal)), folder.listing(DRAFTS)
    arriving = {draft: name for draft, name in change.arriving.items() if draft in drafts}
    arrived = {*change.arriving.values()}.difference(arriving.values())
    leaving = dict(matching(folder, [f for f in change.leaving.items() if f[0] not in arrived]))
    require_room(folder, arriving.values(), folder.published().keys() - leaving.keys())
    replace(change, leaving=leaving, arriving=arriving)._take_steps(folder)
    _close_journal(folder)


def matching(folder: Folder, files: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Those of these names and hashes that match."""
    found = []
    for name, digest in files:
        with suppress(FileNotFoundError), folder.open(name) as stream:
            if digest_of(stream) == digest:
                found.append((name, digest))
    return found


def require_room(folder: Folder, names: Iterable[str], staying: Iterable[str]) -> None:
    """Raise unless files can take these names, beside those that are `staying`."""
    names = set(names)
    folders = {above for name in names for above in folders_above(name)}
    folder.require_renames(folders)
    if found := [
        n for n in staying if n in folders or not names.isdisjoint([n, *folders_above(n)])
    ]:
        raise TextbitsError(
            f"{folder.path(min(found))} is in the way. It is not a result of this run, or was "
            "changed, or damaged. Move or delete it, or choose another folder."
        )


def _close_journal(folder: Folder) -> None:
    folder.remove(_JOURNAL)
    folder.sync([FILTER_STATE])
