"""Inputs named by an fsspec URL, such as `s3://bucket/part-*.jsonl`."""

import re
from typing import Any

from textbits.core.errors import UsageError, require_extra

_URL = re.compile(r"(\w[\w+.-]*::)*\w[\w+.-]+://")


def is_url(path: str) -> bool:
    """Does the path start with a protocol?

    >>> is_url("memory://a.txt"), is_url("C://a.txt")
    (True, False)
    """
    return bool(_URL.match(path))


def locate(url: str) -> tuple[Any, str]:
    """The URL's file system, and its path there."""
    require_extra("cluster", "fsspec", "Reading a URL")
    from fsspec.core import url_to_fs

    try:
        system, path = url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise UsageError(f"Cannot open {url}: {str(error).rstrip('.')}.") from error
    return system, path
