"""What may be shown of a URL, and whether two are on one origin."""

import re

from yarl import URL


def public_url(url: str | URL) -> str:
    """The URL without its query, which may hold a key."""
    return re.split("[?#]", str(url))[0]


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)
