"""A model's file is a saved one, or an ARPA file if its name says so."""

import os

from textbits.core.atomic import StrPath
from textbits.core.container import is_saved, open_saved
from textbits.core.progress import note
from textbits.corpus.source import extension
from textbits.models.lm.model import LanguageModel
from textbits.tokens.tokenizer import Tokenizer


def open_model(path: StrPath) -> LanguageModel:
    """Open either kind of file."""
    if _is_arpa(path) and not is_saved(path):
        note("An ARPA file has no tokenizer, so text is cut at white space. See `lm import`.")
        return LanguageModel.from_arpa(path)
    return open_saved(path, "LanguageModel").restore(LanguageModel)


def write_model(model: LanguageModel, path: StrPath) -> None:
    """Write the kind of file that `open_model` will expect under this name."""
    (model.to_arpa if _is_arpa(path) else model.save)(path)
    note(f"Saved {path}: {model}.")
    if _is_arpa(path) and model.tokenizer != Tokenizer("whitespace"):
        note("An ARPA file has no tokenizer. To score raw text, save the model as NAME.tb instead.")


def _is_arpa(path: StrPath) -> bool:
    return extension(os.fspath(path)) == ".arpa"
