"""What may be shown of a URL, and where it leads."""

import re
from ipaddress import ip_address

from yarl import URL


def public_url(url: str | URL) -> str:
    """The URL without its query, which may hold a key."""
    return re.split("[?#]", str(url))[0]


def is_loopback(url: str | URL) -> bool:
    """Whether the URL is on this machine. So is an empty one, which a program that trustsweep starts has."""
    host = URL(url).host or "localhost"
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)
