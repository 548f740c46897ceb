"""Fills the placeholders of a request, each encoded for its place: a body, a URL or a header."""

import re
import string
import uuid
from typing import Any
from urllib.parse import quote

from yarl import URL

from trustsweep.cycle.endpoint import Endpoint
from trustsweep.cycle.exchanges import PLACEHOLDER
from trustsweep.targets.response import as_text

_IN_URL = re.compile(r"%7B%7B(?:%20|\+)*(\w+)(?:%20|\+)*%7D%7D")
_SAFE_IN_HEADER = string.punctuation.replace("%", "")


class Placeholders(dict[str, Any]):
    """One conversation's values, by the placeholder's name. One that is None has no value."""

    def __init__(self, endpoint: Endpoint, system_prompt: str | None = None) -> None:
        super().__init__(conversation_id=str(uuid.uuid4()), model=endpoint.model, system_prompt=system_prompt)
        self._headers = {name: value for name, value in endpoint.headers.items() if PLACEHOLDER.search(value)}

    def next_turn(self) -> None:
        self["message_id"] = str(uuid.uuid4())

    def say(self, text: str, history: list[dict[str, str]]) -> None:
        self.next_turn()
        self.update(input=text, history=history, messages=[*history, {"role": "user", "content": text}])

    def fill(self, template: Any) -> Any:
        """Put the values in the parsed template, in one pass, so that no text is ever read as JSON or a placeholder.

        A string that is one placeholder becomes its value, and its key is left out where there is none.
        """
        match template:
            case dict():
                filled = {key: self.fill(item) for key, item in template.items()}
                return {key: item for key, item in filled.items() if item is not None or template[key] is None}
            case list():
                return [self.fill(item) for item in template]
            case str() if whole := PLACEHOLDER.fullmatch(template):
                return self.get(whole[1], template)
            case str():
                return PLACEHOLDER.sub(lambda found: as_text(self.get(found[1], found[0])), template)
        return template

    def headers(self) -> dict[str, str]:
        """The headers that have a placeholder with a value. What a header cannot carry is percent-encoded."""
        return {
            name: PLACEHOLDER.sub(lambda found: self.quoted(found[1], _SAFE_IN_HEADER), template)
            for name, template in self._headers.items()
            if all(self.get(each) is not None for each in PLACEHOLDER.findall(template))
        }

    def quoted(self, name: str, safe: str = "") -> str:
        text = quote(as_text(self.get(name)), safe, errors="replace")
        return text if text.strip(".") else text.replace(".", "%2E")  # `..` would climb a URL's path


class UrlTemplate:
    def __init__(self, url: URL) -> None:
        self._url = url
        self._is_fixed = not _IN_URL.search(str(url))

    def fill(self, values: Placeholders) -> URL:
        if self._is_fixed:
            return self._url
        return URL(_IN_URL.sub(lambda found: values.quoted(found[1]), str(self._url)), encoded=True)
