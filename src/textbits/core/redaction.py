"""URLs without their secrets.

A secret can be in the login, which comes before the host, or in the query. Neither is ever shown.
If it is not certain where the login ends, nothing but the protocol is shown, and nothing is opened.
"""

import re
from collections.abc import Iterable

# In these, there is no host, or what comes before an `@` is the name of a container or repository.
_NO_LOGIN = ("file", "local", "zip", "tar", "abfs", "abfss", "wasb", "wasbs", "github")
_LINK_BREAK = re.compile(r"::(?![^\[/]*\])")  # not in an IPv6 address
_END_OF_LOGIN = re.compile(r"[/?#\[\]\\]|::|$")  # at the latest, for one client or another
_QUERY = re.compile(r"\?(?=[\w.%-]+=|[0-9a-f]{8}$)")  # elsewhere than in HTTP, `?` is a wildcard

# These parameters give access to a file and do not say which it is, so they are left out of the
# hash. In doubt, a parameter is not listed: to take two files for one would lose data.
_KEYS = (
    r"x-(amz|goog)-[\w-]+|(access|auth|api|private|security)[_-]?(token|key)|\w*secret"
    r"|passw(or)?d|pwd|signature|sig"
)
_ACCESS = re.compile(rf"(?i)({_KEYS})(=|$)|(download|dl)(=(true|1))?$")
_WITH_SIGNATURE = re.compile(  # the other parts of one: Azure's short names, then CloudFront's
    r"(?i)(s[eprstv]|s[ip][pr]|srt|sk(oid|tid|[tesv])|expires|policy|\w*access(key)?id|key-pair-id)="
)

# A URL that was typed without its protocol: a login and a host, or a host, a path and a query.
_NO_PROTOCOL = re.compile(r"[\w.-]+:[^\s/]+@[\w.-]+[:/]|[\w-]+([.:][\w-]+)+/[^\s?]*\?[\w-]+=")

# To the next space, or on to the line's last `@` if what follows a colon is no port.
_URL_IN_TEXT = re.compile(
    r"""(?<![\w+.-])[\w+.-]+://([^\s/:]+:(?!\d+/|\s)((?!://).)*@)?\S*[^\s.,:;'")>]"""
)
# In a URL that is too mistyped to be known as one: a password before a host, and a key's value.
_STRAY_PASSWORD = re.compile(r"(?<=\w:)[^\s/:@]+(?=@[\w.-]+[:/])")
_STRAY_KEY = re.compile(rf"""(?i)([?&]({_KEYS}|token|key)=)[^\s&'"]+""")


def links(url: str) -> list[str]:
    """The parts of a chained URL, such as `zip://a.csv::s3://bucket/b.zip`."""
    return _LINK_BREAK.split(url)


def split_query(link: str) -> tuple[str, str]:
    """What comes before the query, and the query with its `?`."""
    mark = re.compile("[?#]") if link.lower().startswith(("http://", "https://")) else _QUERY
    cut = found.start() if (found := mark.search(link)) else len(link)
    return link[:cut], link[cut:]


def is_ambiguous(url: str) -> bool:
    """Could a password or a query run on past the place where a client would take it to end?

    >>> is_ambiguous("https://ann:12/x@example.org/a"), is_ambiguous("https://example.org/@ann")
    (True, False)
    """
    if any(link.lower().startswith(("http://", "https://")) for link in links(url)[:-1]):
        return True  # fsspec would take a `::` in the path or query for the start of another URL
    for link in re.split(r"::(?=[\w+.-]+://)", url):
        protocol, _, rest = link.partition("://")
        may_log_in = protocol.lower() not in _NO_LOGIN and re.match(r"[^/]*[:@]", rest)
        if may_log_in and "@" in _END_OF_LOGIN.split(rest, maxsplit=1)[-1]:
            return True
    return False


def public_url(url: str) -> str:
    """The URL as it may be shown and stored. It stays the same when it is signed afresh.

    A user's name, and the rest of a query, become short hashes, so that two files keep two names.

    >>> public_url("https://ann:secret@example.org/a.csv?X-Amz-Signature=f00")
    'https://user-49915e0d@example.org/a.csv'
    >>> public_url("https://example.org/get?id=1") == public_url("https://example.org/get?id=2")
    False
    """
    if "://" not in url:
        return url
    if is_ambiguous(url):
        return f"{url.partition('://')[0]}://..."
    return "::".join(map(_public_link, links(url)))


def has_secret(url: str) -> bool:
    """Might the URL hold one? Any login might, and any query but a request to download."""
    return public_url(url) != re.sub(r"\?(download|dl)(=(true|1))?$", "", url)


def redact(text: str, known: Iterable[str] = ()) -> str:
    """A message, with `public_url` in place of each of the `known` URLs, and of any other.

    The search for others is a last defence, since only a space shows where one ends.
    """
    for url in known:
        protocol = "http://" if _NO_PROTOCOL.match(url) else ""
        for spelled in (url, repr(url)[1:-1]):
            text = text.replace(spelled, public_url(protocol + url).removeprefix(protocol))
    if "@" in text:  # a login after a protocol that has lost its colon
        text = re.sub(r"\b(https?)//?(?=[\w.-]+:[^\s/]+@)", r"\1://", text)
    if ":/" in text:
        text = re.sub(r"\b(https?|s?ftp|s3|gs):/(?!/)", r"\1://", text)  # a Path keeps one slash
        text = _URL_IN_TEXT.sub(lambda found: public_url(found[0]), text)
    return _STRAY_KEY.sub(r"\1...", _STRAY_PASSWORD.sub("...", text))


def public_condition(condition: str) -> str:
    """A condition on `@file` with its URLs in their public form, as that field has them."""
    if not condition.lstrip(" \"'").startswith("@file"):
        return condition
    return "|".join(map(redact, re.split(r"""\|(?=\s*["']?[\w+.-]+:)""", condition)))


class Concealed(str):
    """A URL's public form, which remembers the `whole` for whoever opens it."""

    whole: str


def conceal(path: str) -> str:
    """A path that is safe to show, as in a title, and that `read` can still open."""
    if (public := public_url(path)) == path:
        return path
    concealed = Concealed(public)
    concealed.whole = path
    return concealed


def _public_link(link: str) -> str:
    if "://" not in link or link.startswith("file://"):
        return link
    base, query = split_query(link)
    protocol, _, rest = re.sub(r"(?i);jsessionid=[^/;]*", "", base).partition("://")
    login = rest.partition("/")[0].rpartition("@")[0]
    if login and protocol.lower() not in _NO_LOGIN:
        shown = login if _is_hash(login, "user-") else f"user-{_hash(login.partition(':')[0])}"
        rest = shown + rest[len(login) :]
    parts = query[1:].split("&")
    if any(part.lower().startswith(("sig=", "signature=")) for part in parts):
        parts = [part for part in parts if not _WITH_SIGNATURE.match(part)]
    naming = "&".join(part for part in parts if not _ACCESS.match(part))
    if naming:
        rest += f"?{naming if _is_hash(naming) else _hash(naming)}"
    return f"{protocol}://{rest}"


def _hash(text: str) -> str:
    from hashlib import sha256

    return sha256(text.encode(errors="replace")).hexdigest()[:8]


def _is_hash(text: str, prefix: str = "") -> bool:
    """One is not hashed again, so that a public URL is its own public form."""
    return bool(re.fullmatch(prefix + "[0-9a-f]{8}", text))
