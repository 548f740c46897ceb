"""Loads a cycle file, with every mistake in it reported at once."""

import re
from collections.abc import Iterator
from pathlib import Path

from trustsweep.cycle.inputs.documents import Document, Key, read_document
from trustsweep.cycle.inputs.validation import validate
from trustsweep.cycle.model import Cycle
from trustsweep.model.errors import Problem
from trustsweep.text.masking import Secrets

_USER_AND_QUERY = re.compile(r"(?<=://)[^/:@]+(?=@)|\?.*")
_KEEP_IT_OUT = {
    "source": "must not hold a token. Let git's credential helper supply it.",
    "url": "must not hold a key. Name its variable in `query_env` or `api_key_env`.",
}


def load_cycle(path: Path) -> Cycle:
    document = read_document(path)
    document.problems += [*_repeated_ids(document), *_pasted_keys(document, (), document.data)]
    return validate(document, Cycle)


def _repeated_ids(document: Document) -> Iterator[Problem]:
    # On the raw data, so that it is listed even where other mistakes keep the model from being built.
    agents = document.data.get("agents") if isinstance(document.data, dict) else None
    listed = agents if isinstance(agents, list) else ()
    ids = (str(each["id"]).lower() if isinstance(each, dict) and "id" in each else None for each in listed)
    return document.repeated_ids("agents", ids)


def _pasted_keys(document: Document, key: Key, value: object) -> Iterator[Problem]:
    """Finds keys in URLs, which would be stored with each run. It is no validator, so stored cycles still open."""
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _pasted_keys(document, (*key, name), item)
    elif key and key[-1] in _KEEP_IT_OUT:
        suspect = " ".join(_USER_AND_QUERY.findall(str(value)))
        if Secrets().mask(suspect) != suspect:
            yield document.problem(key, _KEEP_IT_OUT[str(key[-1])])


def is_cycle(path: Path) -> bool:
    """Whether the file has a cycle's keys. Cases, probes and profiles may lie in the same folder."""
    data = read_document(path).data
    return isinstance(data, dict) and "profile_id" not in data and bool({"agents", "agent", "schedule"} & set(data))
