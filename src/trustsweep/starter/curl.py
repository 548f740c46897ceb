"""Reads a curl command, as a manual shows it or a browser copies it. Nothing is run."""

import codecs
import json
import re
import shlex
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import click

from trustsweep.cycle.inputs.files import read_text
from trustsweep.guard.actions import word_set
from trustsweep.model.errors import TrustsweepError
from trustsweep.starter.routes import ApiRoute, basic_login

_DATA = ("-d", "--data", "--data-raw", "--data-binary", "--data-ascii")
_FILES = {"cacert": "ca_file", "cert": "client_cert_file", "key": "client_key_file"}
_UNUSED = word_set(
    "-o --output -A --user-agent -e --referer -m --max-time --connect-timeout --retry -w --write-out -x --proxy "
    "-c --cookie-jar -D --dump-header"
)
"""Options that take a value, which would otherwise be taken for the URL."""
_OF_BROWSERS = re.compile(
    r"sec-.*|accept-\w+|content-\w+|user-agent|referer|host|connection|priority|pragma|dnt|cache-.*"
)

_CURL = click.Command(
    "curl",
    add_help_option=False,
    context_settings={"ignore_unknown_options": True},
    params=[
        click.Option(["-X", "--request", "method"]),
        click.Option(["-H", "--header", "headers"], multiple=True),
        click.Option([*_DATA, "--json", "data"], multiple=True),
        click.Option(["--data-urlencode", "encoded"], multiple=True),
        click.Option(["-F", "--form", "--form-string", "parts"], multiple=True),
        click.Option(["-G", "--get", "in_query"], is_flag=True),
        click.Option(["-u", "--user", "user"]),
        click.Option(["-b", "--cookie", "cookie"]),
        click.Option(["--oauth2-bearer", "bearer"]),
        click.Option(["--url"]),
        *(click.Option([f"--{name}"]) for name in _FILES),
        click.Option([*_UNUSED, "unused"], multiple=True),
        click.Argument(["words"], nargs=-1, type=click.UNPROCESSED),
    ],
)


def is_curl(text: str) -> bool:
    return re.match(r"\s*(```\w*\s*)?([$>] *)?curl(\.exe)?\s", text) is not None


def is_unfinished(text: str) -> bool:
    """Whether a pasted command goes on in the next line."""
    try:
        _words(text)
    except ValueError:
        return True
    return text.rstrip().endswith(("\\", "^", "`")) and not text.rstrip().endswith("```")


def read_curl(text: str) -> tuple[str, ApiRoute]:
    """The origin that the command calls, and its request."""
    try:
        options = _CURL.make_context("curl", _words(text)).params
    except (ValueError, click.UsageError):
        raise TrustsweepError(
            "The curl command is cut short, or has a quote that is not closed. Paste all of it."
        ) from None
    addresses = [word for word in options["words"] if re.match(r"(https?|wss?)://|[\w.-]+(:\d+|/)|localhost", word)]
    if not (address := options["url"] or next(iter(addresses), None)):
        raise TrustsweepError("The curl command names no URL. If a variable stands for it, write the address out.")
    origin, route = ApiRoute.at(address, "the curl command")
    headers = _headers(options)
    _read_body(route, options, next((value for name, value in headers.items() if name.lower() == "content-type"), ""))
    route.method = (options["method"] or ("GET" if route.body is None else "POST")).upper()
    route.headers |= {name: value for name, value in headers.items() if _matters(name, value)}
    route.keys = {key: str(Path(options[name]).resolve()) for name, key in _FILES.items() if options[name]}
    return origin, route


def _words(text: str) -> list[str]:
    """The command's words, without `curl` itself and up to any pipe."""
    text = re.sub(r"[\\^`][ \t]*\r?\n", " ", re.sub(r"```\w*", "", text)).replace("\xa0", " ")
    if not re.search("['\"]", text):
        text = text.translate(str.maketrans("\u2018\u2019\u201c\u201d", "''\"\""))  # from a word processor
    if '^"' in text:
        text = re.sub(r"\^(.)", r"\1", text)  # as a browser copies it for cmd.exe
    text = re.sub(r"(?<=\s)\$'((?:[^'\\]|\\.)*)'", lambda quoted: shlex.quote(_unescaped(quoted[1])), text)
    words = shlex.split(text.strip().lstrip("$> ").removesuffix("\\"))[1:]
    return words[: words.index("|")] if "|" in words else words


def _unescaped(text: str) -> str:
    """The text between `$'` and `'`, as Bash reads it."""
    escapes = r"""\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt'"\\])"""
    return re.sub(escapes, lambda escape: codecs.decode(escape[0], "unicode_escape"), text)


def _headers(options: dict[str, Any]) -> dict[str, str]:
    headers = {name.strip(): value.strip() for name, _, value in (each.partition(":") for each in options["headers"])}
    if options["user"]:
        headers["Authorization"] = basic_login(options["user"])
    if options["bearer"]:
        headers["Authorization"] = f"Bearer {options['bearer']}"
    if "=" in (options["cookie"] or ""):
        headers["Cookie"] = options["cookie"]
    return headers


def _matters(name: str, value: str) -> bool:
    return not _OF_BROWSERS.fullmatch(name.lower()) and (name.lower() != "accept" or "*/*" not in value)


def _read_body(route: ApiRoute, options: dict[str, Any], content_type: str) -> None:
    text = "&".join(read_text(Path(each[1:])) if each.startswith("@") else each for each in options["data"]).strip()
    fields = dict(each.partition("=")[::2] for each in (*options["encoded"], *options["parts"]))
    if text.startswith(("{", "[")) or ("json" in content_type and text):
        try:
            route.body = json.loads(text, strict=False)
        except (ValueError, RecursionError):
            raise TrustsweepError("The curl command's body is not valid JSON. Paste a command that works.") from None
    elif options["in_query"]:
        route.query |= dict(parse_qsl(text)) | fields
    elif text and (content_type.startswith("text/") or "=" not in text):
        route.body, route.encoding = text, "text"
    elif text or fields:
        route.body, route.encoding = dict(parse_qsl(text)) | fields, "multipart" if options["parts"] else "form"
