"""From a corpus's sources to those of a subset, or of each of its groups."""

import glob
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path, PurePath
from typing import Any

from textbits.core.arrays import I64
from textbits.core.conditions import Condition
from textbits.core.errors import UsageError
from textbits.core.grouping import GroupFinder, Grouping
from textbits.core.progress import note
from textbits.corpus.batch import Batch
from textbits.corpus.request import Request
from textbits.corpus.selection import Among, Selection, Test
from textbits.corpus.source import Source
from textbits.corpus.subsets import file_values
from textbits.corpus.tasks import map_files


def file_column(sources: Sequence[Source], name: str) -> list[Any] | None:
    """Each file's value of a field, if every file has just one."""
    found = [file_values(source, name) for source in sources]
    return None if None in found else [values[0] for values in found if values]


def narrowed(sources: Sequence[Source], tests: Iterable[Test]) -> tuple[list[Source], list[Source]]:
    """The sources under more tests; and apart from them, the whole files that fail one."""
    left_out: list[Source] = []
    for test in tests:
        if (values := file_column(sources, test.field)) is None:
            sources = [under(source, test) for source in sources]
        else:
            holds = test.holds(values)
            if isinstance(test, Condition) and test.operator == "!=" and values:
                _check_exclusions(test, values)
            left_out += [under(source, test) for source in compress(sources, ~holds)]
            sources = list(compress(sources, holds))
    return [
        replace(s, selection=replace(s.selection, files=len(sources))) if s.selection else s
        for s in sources
    ], left_out


def _check_exclusions(condition: Condition, values: list[Any]) -> None:
    """A misspelt value leaves nothing out, and the result does not show it."""
    for bound in condition.bounds:
        if replace(condition, bounds=(bound,)).holds(values, lambda *_: None).all():
            name = PurePath(bound.text).name
            for path in values if condition.field == "@file" else ():
                if name and PurePath(path).name == name and _may_be_same(path, bound.text):
                    raise UsageError(f"In {str(condition)!r}, write {bound.text} as {path}.")
            if bound.text:
                note(f"No file has the {condition.field} {bound.text!r}, so that leaves none out.")


def _may_be_same(path: str, given: str) -> bool:
    return PurePath(path).match(glob.escape(given)) or Path(path).resolve() == Path(given).resolve()


def split(sources: Sequence[Source], by: str) -> dict[Any, list[Source]]:
    """The sources of each group. Unless the field is one of whole files, this takes a pass."""
    grouping = Grouping.parse(by)
    field = grouping.field
    if (values := file_column(sources, field)) is not None:
        names, places = grouping.groups(values)
        whole: list[list[Source]] = [[] for _ in range(len(names) + 1)]  # the last is for -1
        for source, place in zip(sources, places.tolist(), strict=True):
            whole[place].append(source)
        return dict(zip(names, whole, strict=False))

    def survey(batch: Batch) -> tuple[list[Any], I64, list[str]]:
        return *grouping.keys(batch.fields[field]), [str(origin.path) for origin in batch.origins]

    finder, paths_of = GroupFinder(grouping), defaultdict[int, set[str]](set)
    request = Request([field])
    for kinds, places, paths in map_files(survey, list(map(under, sources)), request, None):
        for number in finder.number(kinds, places).tolist():
            paths_of[number].update(paths)
    names, group_of = finder.groups()
    members: list[list[int]] = [[] for _ in range(len(names) + 1)]
    for number, group in enumerate(group_of.tolist()):
        members[group].append(number)
    keys, place_of = finder.keys, {source.path: i for i, source in enumerate(sources)}

    def own(numbers: list[int]) -> list[Source]:
        test = Among(grouping, tuple(keys[number] for number in numbers))
        files = {place_of[path] for number in numbers for path in paths_of[number]}
        return [under(sources[i], test) for i in sorted(files)]

    return dict(zip(names, map(own, members[:-1]), strict=True))


def under(source: Source, *tests: Test) -> Source:
    """The source with a selection, to which these tests are added."""
    selection = source.selection or Selection()
    return replace(source, selection=replace(selection, tests=(*selection.tests, *tests)))
