"""Models, known by their content and sent to workers by their path."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from textbits.core.container import is_saved, open_saved
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.outputs import scratch_folder
from textbits.corpus.shards import unseen
from textbits.corpus.source import Source
from textbits.corpus.urls import file_part
from textbits.jobs.filter.folder import Folder, digest_of
from textbits.jobs.filter.plan import share
from textbits.models.classifier import Classifier
from textbits.models.detector import Detector
from textbits.models.lm import LanguageModel, open_model

AnyModel = Classifier | Detector | LanguageModel
Model = TypeVar("Model", bound=AnyModel)

_loading = threading.Lock()


@dataclass
class ModelFile(Generic[Model]):
    """A model of some `kind`. Pickled, it is only a source, which each process opens once."""

    kind: type[Model]
    digest: str
    source: Source | None
    mmap: bool
    _opened: Model | None = None

    @classmethod
    def of(cls, name: str, given: object, kind: type[Model], mmap: bool) -> "ModelFile[Model]":
        """Open the argument `name`: a path, a URL, or the model itself."""
        if isinstance(given, str | os.PathLike):
            path = os.path.expanduser(given)  # noqa: PTH111 - Path raises if there is no home
            source = Source(path, home=str(Path.cwd()))
            with _on_disk(source) as file:
                opened = _open(file, kind, mmap)
                return cls(kind, _digest(file), source, mmap, opened)
        if not isinstance(given, kind):
            raise UsageError(
                f"`{name}` is {type(given).__name__}. Give a {kind.__name__}, or its path."
            )
        with _saved(given) as file:
            return cls(kind, _digest(file), None, mmap, given)

    @property
    def opened(self) -> Model:
        """The model itself."""
        if self._opened is None:
            kind: type = self.kind
            with _loading:
                self._opened = cast(Model, _open_once(self.source, kind, self.digest, self.mmap))
        return self._opened

    def share(self, folder: Folder) -> None:
        """Give a model that has no file one that workers can read, for the length of a run."""
        if self.source is None:
            with _saved(self.opened) as file:
                self.source = share(Source(str(file)), folder)

    def __reduce__(self) -> tuple[Any, ...]:
        return ModelFile, (self.kind, self.digest, self.source, self.mmap)


@lru_cache(maxsize=16)  # a run may name a detector, three language models and several classifiers
def _open_once(source: Source, kind: type[AnyModel], digest: str, mmap: bool) -> AnyModel:
    try:
        source.size()
    except TextbitsError as error:
        raise unseen(source.location) from error
    with _on_disk(source) as file:
        if _digest(file) != digest:
            raise TextbitsError(
                f"{source} has changed, or is another model on a worker. Run again with one model."
            )
        return _open(file, kind, mmap)


def _open(file: Path, kind: type[Model], mmap: bool) -> Model:
    if kind is LanguageModel and not is_saved(file):  # it may be an ARPA file
        return cast(Model, open_model(file))
    return open_saved(file, kind.__name__, mmap=mmap).restore(kind)


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return digest_of(stream)


@contextmanager
def _on_disk(source: Source) -> Iterator[Path]:
    """The model's file, or a local copy of it."""
    if source.url is None:
        yield Path(source.location)
        return
    with scratch_folder() as scratch:
        name = file_part(source.path).rpartition("/")[2]
        file = scratch / name.removesuffix(source.compression)
        with source.open() as stream, file.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        yield file


@contextmanager
def _saved(model: AnyModel) -> Iterator[Path]:
    with scratch_folder() as scratch:
        model.save(file := scratch / "model.tb")
        yield file
