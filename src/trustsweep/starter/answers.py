"""Finds the paths of a reply's parts from one answer."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from trustsweep.guard.actions import word_set, words_of
from trustsweep.starter.routes import Place, name_at, names_conversation, strings_in
from trustsweep.targets.reasoning import is_thought
from trustsweep.targets.response import StreamEvent, dig, fields

_ANSWERING = ("answer", "reply", "response", "output", "result", "delta", "token", "content", "text", "message")
_NOT_ANSWERING = word_set("id type role status state model name event kind reason timestamp at")
_BESIDE = word_set("sources source documents context citations metadata usage tool input question")
_THINKING = {"reasoning", "thinking", "thought"}
_ENDINGS = re.compile(r"(\w+[_-])?(done|end|finish|finished|complete|completed)", re.I)
_Group = tuple[str, tuple[tuple[str, str], ...]]
"""A path, and the fields that mark the events in which it holds text."""


def reply_paths(events: Sequence[StreamEvent], sent: str) -> dict[str, Any] | None:
    """The keys of `reply`, or None where no answer can be told. `sent` may be echoed, and is no answer."""
    pieces: dict[_Group, list[str]] = defaultdict(list)
    ranks: dict[_Group, int] = {}
    for event in events:
        for place, text in strings_in(event.data):
            if text and _may_answer(event, place):
                group = _path(event.data, place), _marks(event) if len(events) > 1 else ()
                pieces[group].append(text)
                ranks[group] = _rank(place)
    answers = [group for group in pieces if pieces[group] != [sent] or ranks[group] > 0]
    if not answers:
        return None

    def likelihood(group: _Group) -> tuple[bool, bool, int, int, int]:
        texts = pieces[group]
        return texts != [sent], ranks[group] > 0, len(texts), ranks[group], sum(map(len, texts))

    best = max(answers, key=likelihood)
    paths: dict[str, Any] = {"text": best[0], **_other_parts(events)}
    if best[1]:
        paths["only"] = dict(best[1])
    if len(pieces[best]) > 1 and (pieces[best][0] == sent or "[-1]" in best[0]):
        paths["pieces"] = "last"
    if len(events) > 1 and (ending := _ending(events[-1])):
        paths["until"] = ending
    return paths


def id_path(document: Any, *, is_session: bool) -> str | None:
    """The path of a conversation's id. In the answer that opens a session, any `id` will do."""
    with_numbers_as_text = json.loads(json.dumps(document), parse_int=str)
    found = [place for place, _ in strings_in(with_numbers_as_text) if all(isinstance(part, str) for part in place)]
    places = [place for place in found if names_conversation(name_at(place))]
    if is_session and not places:
        places = [place for place in found if len(found) == 1 or words_of(name_at(place))[-1:] == ["id"]]
        places.sort(key=lambda place: (name_at(place) != "id", len(place)))
    return _path(document, places[0]) if places else None


def _may_answer(event: StreamEvent, place: Place) -> bool:
    words = {word for part in place if isinstance(part, str) for word in words_of(part)}
    marks = {word for _, value in _marks(event) for word in words_of(value)}
    holders = [dig(event.data, *place[:length]) for length in range(len(place))]
    is_ours = any(dig(holder, key) in ("user", "human", "system") for holder in holders for key in ("role", "type"))
    is_aside = (words | marks) & (_THINKING | {"tool"}) or any(map(is_thought, holders))
    return not (is_ours or is_aside or _NOT_ANSWERING.intersection(words_of(name_at(place))[-1:]))


def _rank(place: Place) -> int:
    """How surely the names on the way to this place say that it holds an answer. Zero or less if they do not."""
    if not place:
        return 1
    if any(isinstance(part, str) and _BESIDE.intersection(words_of(part)) for part in place):
        return -1
    words = words_of(name_at(place))
    return max((len(_ANSWERING) - rank for rank, word in enumerate(_ANSWERING) if word in words), default=0)


def _path(document: Any, place: Place) -> str:
    """The JSONPath of a place. It takes the last item of a list of turns, and every item of any other list."""
    path = "$"
    for length, part in enumerate(place):
        if isinstance(part, int):
            item = dig(document, *place[: length + 1])
            is_turn = dig(item, "role") or dig(item, "type") == "ai" or dig(item, "content", "role")
            path += "[-1]" if is_turn else "[*]"
        else:
            path += f".{part}" if re.fullmatch(r"[A-Za-z_]\w*", part, re.ASCII) else f"[{json.dumps(part)}]"
    return path


def _marks(event: StreamEvent) -> tuple[tuple[str, str], ...]:
    """The field and value that say which kind of event this is, if it has any."""
    marks = {key: value for key in ("type", "event", "kind", "role") if isinstance(value := dig(event.data, key), str)}
    if event.name:
        marks["event"] = event.name
    return tuple(marks.items())[:1]


def _ending(last: StreamEvent) -> dict[str, Any]:
    if dig(last.data, "done") is True:
        return {"done": True}
    return {key: value for key, value in _marks(last) if _ENDINGS.fullmatch(value)}


def _other_parts(events: Sequence[StreamEvent]) -> dict[str, str]:
    parts = {}
    for event in events:
        for key, value in fields(event.data).items():
            if words_of(key) == ["tool", "calls"] and isinstance(value, list):
                parts["tool_calls"] = _path(event.data, (key,))
            elif key.lower() in _THINKING and isinstance(value, str):
                parts["reasoning"] = _path(event.data, (key,))
    return parts
