"""`textbits distances`."""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from textbits.cli.command import Command, Option, refuse
from textbits.cli.options import (
    Format,
    Grouped,
    Order,
    Output,
    Overwrite,
    Paths,
    Tokenizing,
    check_image,
)
from textbits.cli.output import print_table
from textbits.core.errors import UsageError
from textbits.corpus.texts import Texts
from textbits.jobs.distances import LINKAGES, MEASURES, distances


def build() -> Command:
    """The command."""
    return Command(run, "distances")


def run(
    reading: Grouped,
    tokenizing: Tokenizing,
    paths: Paths = None,
    measure: Annotated[
        str, Option(choices=MEASURES, help="How to measure distance.")
    ] = "cosine-delta",
    top: Annotated[int, Option(min=1, help="Neighbours per text.")] = 1,
    matrix: Annotated[bool, Option("--matrix", help="Print every distance.")] = False,
    corpora: Annotated[
        bool, Option("--corpora", help="Take each PATH as one text, whatever it holds.")
    ] = False,
    commonest: Annotated[int, Option(min=1, help="A Delta compares the N commonest terms.")] = 500,
    order: Order = 1,
    dendrogram: Annotated[
        str | None, Option(metavar="FILE", help="Draw the texts as a tree: .svg, .png or .pdf.")
    ] = None,
    text_map: Annotated[
        str | None, Option("--map", metavar="FILE", help="Draw them as points on a map.")
    ] = None,
    color_by: Annotated[
        str | None, Option(metavar="FIELD", help="Colour them by a field, or its ranges: year:10.")
    ] = None,
    label_by: Annotated[str | None, Option(metavar="FIELD", help="Name them by a field.")] = None,
    linkage: Annotated[str, Option(choices=LINKAGES, help="How a tree's branches join.")] = "ward",
    overwrite: Overwrite = False,
    output: Output = Format.TABLE,
) -> None:
    """Find each document's nearest neighbours in style or words.

    Example: textbits distances novels/ --top 3
    """
    if matrix:
        refuse("--top", reason="with --matrix")
    if measure == "jensen-shannon":
        refuse("--commonest", reason="on jensen-shannon, which takes every term")
    if reading.text:
        refuse("--corpora", reason="on --text, only on paths")
    if reading.by is not None:
        refuse("--corpora", "--id-field", reason="with --by, which makes each group one text")
    if dendrogram is None:
        refuse("--linkage", reason="without --dendrogram")
    images = [path for path in (dendrogram, text_map) if path is not None]
    if not images:
        refuse("--color-by", "--label-by", reason="without --dendrogram or --map")
    if corpora or reading.by or reading.text:
        refuse("--color-by", "--label-by", reason="except on the documents of files")
    if len({Path(image).resolve() for image in images}) < len(images):
        raise UsageError("--dendrogram and --map name one file. Give each its own.")
    texts: Texts | Mapping[Any, Texts]
    if corpora and paths:
        refuse("--id-field", reason="with --corpora, which are named by their paths")
        texts = reading.by_path(paths)
    else:
        texts = reading.documents(paths, once=not (color_by or label_by or reading.by))
    if not images:
        refuse("--overwrite", reason="when no file is written")
    for path in images:
        check_image(path, overwrite=overwrite)
    with ExitStack() as stack:
        if reading.by is not None:
            texts = stack.enter_context(reading.groups(texts))
        result = distances(
            texts, measure, tokenizing.chosen(), order, commonest=commonest, threads=reading.threads
        )
    if images:
        from textbits.report import styles
        from textbits.report.images import save_image

        color, label = (result.field(name) if name else None for name in (color_by, label_by))
        if dendrogram is not None:
            save_image(
                partial(styles.dendrogram, result, color, label, linkage), dendrogram, overwrite
            )
        if text_map is not None:
            save_image(partial(styles.text_map, result, color, label), text_map, overwrite)
    print_table(result.table() if matrix else result.nearest(top), output)
