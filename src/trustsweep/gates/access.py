"""An agent's header values, and the password or query of its URL. They are sent, and never stored or printed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from trustsweep.cycle.inputs.documents import read_document
from trustsweep.cycle.inputs.validation import validate
from trustsweep.gates.evaluators.builtin import BUILT_IN
from trustsweep.gates.evaluators.builtin.safety import Canary
from trustsweep.gates.profile import Binding, HttpSettings, Profile
from trustsweep.model.errors import TrustsweepError
from trustsweep.text.masking import Secrets
from trustsweep.web.credentials import NoCredential, credential

WITHHELD = "[not stored]"
_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_SCHEME = re.compile(r"(?i)^(bearer|basic|token) ")
_PLAIN_HEADERS = ("accept", "content-type")
_SHORTEST_SECRET = 8
"""Masking a value such as `en` or `true` would garble every reply."""


class NoAccess(TrustsweepError):
    """This process lacks a header value or a variable that the run needs. Another worker may have it."""

    def __init__(self, message: str, variable: str | None = None) -> None:
        super().__init__(message)
        self.variable = variable


@dataclass(frozen=True)
class Access:
    """The address and headers to send, with their secrets, and the function that masks those."""

    url: str
    headers: dict[str, str]
    variables: dict[str, str]
    """The variable in each header that has one."""
    mask: Callable[[str], str]


def withheld(profile: Profile) -> Profile:
    """The profile as it may be stored. A header keeps its value only where that is no more than a variable's name."""
    http = profile.agent.http
    parts = urlsplit(http.url)
    host = parts.netloc.rpartition("@")[2]
    url = parts._replace(netloc=host, query=WITHHELD).geturl() if parts.query or host != parts.netloc else http.url
    headers = {
        name: value if _VARIABLE.fullmatch(_SCHEME.sub("", value)) else WITHHELD for name, value in http.headers.items()
    }
    agent = profile.agent.model_copy(update={"http": http.model_copy(update={"url": url, "headers": headers})})
    return profile.model_copy(update={"agent": agent})


def restored(stored: Profile, file: str | None) -> HttpSettings:
    """The stored profile's `http`, with what was withheld read from its file again."""
    http = stored.agent.http
    if not any(WITHHELD in value for value in (http.url, *http.headers.values())):
        return http
    remedy = "Create the run again. A header written as `${VARIABLE}` needs no file."
    if file is None or not Path(file).is_file():
        raise NoAccess(f"Header values are never stored, and {file or 'the profile'} cannot be read again. {remedy}")
    profile = validate(read_document(Path(file)), Profile)
    if withheld(profile).agent.http != http:
        raise NoAccess(f"Header values are never stored, and `agent.http` in {file} has changed. {remedy}")
    return profile.agent.http


def watched_variables(binding: Binding) -> tuple[str, ...]:
    """The variables whose values a canary evaluator looks for."""
    return Canary.configured(binding.config).secrets_env if BUILT_IN.get(binding.ref) is Canary else ()


def access_to(profile: Profile, http: HttpSettings) -> Access:
    """Fills in the variables. Raises `NoAccess`."""
    secrets = {}
    in_headers = _VARIABLE.findall("\n".join(http.headers.values()))
    for name in (*in_headers, *(name for binding in profile.bindings for name in watched_variables(binding))):
        try:
            secrets[name] = credential(name, any_script=True)
        except NoCredential as error:
            raise NoAccess(f"The gate cannot run: {error}", name) from None
    headers = {
        name: _VARIABLE.sub(lambda found: secrets[found[1]], text.strip()) for name, text in http.headers.items()
    }
    for name, value in _spelt_out(http.url, headers).items():
        if len(value) >= _SHORTEST_SECRET and value not in secrets.values():
            secrets[name] = value
    variables = {name: found[1] for name, text in http.headers.items() if (found := _VARIABLE.search(text))}
    return Access(http.url, headers, variables, Secrets(secrets).mask)


def _spelt_out(url: str, headers: dict[str, str]) -> dict[str, str]:
    """Each value that may be a secret, by where it is written."""
    parts = urlsplit(url)
    in_url = [*parse_qsl(parts.query), ("user", parts.username or ""), ("password", parts.password or "")]
    found = {name: _SCHEME.sub("", value) for name, value in headers.items() if name.lower() not in _PLAIN_HEADERS}
    return found | {f"in the URL's {name}": value for name, value in in_url}
