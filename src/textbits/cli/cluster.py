"""The flag of the commands that can run on a cluster. Its value serves as `client=`."""

from typing import Annotated

import typer

Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at tcp://HOST:PORT."
    ),
]
