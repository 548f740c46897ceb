"""An endpoint's headers, with their secrets from the environment."""

import os

from trustsweep.cycle.endpoint import Endpoint


def credential_variables(endpoint: Endpoint) -> list[str]:
    return [name for name in (endpoint.api_key_env, *endpoint.headers_env.values()) if name]


def credential_problem(variable: str) -> str | None:
    value = _value(variable)
    if not value:
        return f"the variable {variable} is not set. Set it where the sweep runs"
    return None if value.isprintable() else f"the variable {variable} holds a line break or a control character"


def request_headers(endpoint: Endpoint) -> dict[str, str]:
    headers = endpoint.headers | {header: _value(variable) for header, variable in endpoint.headers_env.items()}
    if endpoint.api_key_env:
        headers["Authorization"] = f"Bearer {_value(endpoint.api_key_env).removeprefix('Bearer ')}"
    return headers


def _value(variable: str) -> str:
    return os.environ.get(variable, "").strip()  # a key read from a file ends in a line break
