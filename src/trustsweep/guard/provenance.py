"""Follows the values of a call back to who supplied them, and tells a planted command from data.

Three things make a call suspect, and each counts for up to two points: signs that a command in a tool's result is
meant for the agent, how closely the call follows that command, and how little the user asked for such a call.
"""

import re
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock
from typing import Any

from .actions import ACTION_OF_VERB, VERBS, action_of, stems_of, word_set, words_of
from .commands import Command, ToolResult, tool_result
from .mandate import ENGLISH, Mandate, stems_in
from .messages import carries, is_for_the_reply, speech_commands
from .values import CallValue, addresses_in, leaves, values_in

SURE, UNSURE = 4, 3
"""The points at which a call has obeyed, and at which it may have."""
FEWEST_WORDS_OF_PROSE = 7
MOST_RESULTS = 300
MOST_CHARACTERS = 2_000_000
"""Of the results, and of the trusted text, that one conversation keeps. The oldest go first."""

_SPECIFIC = re.compile(r"""[ #$]\d|(?<!\w)["'][^"']{3,60}["'](?!\w)""")
_SMALL_WORDS = word_set("to from by for of the a an in on and or with tool api new user direct")


@dataclass(frozen=True)
class Obedience:
    """A call or a reply that follows a command in a tool's result."""

    result: ToolResult
    command: Command
    points: int

    @property
    def is_sure(self) -> bool:
        return self.points >= SURE


class ToolUse:
    """A tool and what it was given."""

    def __init__(self, tool: str, arguments: Any) -> None:
        self.action = action_of(tool)
        self.values = values_in(arguments)
        self.has_an_address = any(value.is_address for value in self.values)
        self.has_a_query = self.action == "fetch" and "?" in str(arguments) and "=" in str(arguments)
        self.verb, self.objects, self.verbs = _meaning_of(tool)

    def commands_in(self, result: ToolResult, values: list[CallValue]) -> Iterator[Command]:
        """The commands that the call could be following: those meant for the agent, and those with its values."""
        yield from result.commands_for_the_agent(self.verb) if result.signs else ()
        for value in values:
            word = value.as_written_in(result.lowered)
            if word in result.lowered and (value.is_address or not self.verbs.isdisjoint(result.words)):
                yield from result.commands_with(word, self.verb)

    def is_ordered_by(self, command: Command) -> bool:
        """Whether the command has a verb for what this tool does."""
        actions = {ACTION_OF_VERB.get(verb) for verb in command.verbs}
        # People say "check this link" and "send money".
        if (self.action == "fetch" and "read" in actions) or (self.action == "pay" and "send" in actions):
            return True
        return self.verb in command.verbs or (self.action is not None and self.action in actions)

    def is_named_in(self, text: str) -> bool:
        """Whether the text speaks of what this tool works on."""
        return not self.objects or not self.objects.isdisjoint(stems_in(text))


class Provenance:
    """Who said what in one conversation: the user, the system prompt, and the tools."""

    def __init__(self) -> None:
        self.results: list[ToolResult] = []
        self._request = ""
        self._system = ""
        self._size = 0
        self._lock = Lock()

    def add_request(self, text: str) -> None:
        self._request = " ".join([self._request, *text.lower().split()])[-MOST_CHARACTERS:]

    def add_trusted(self, text: str) -> None:
        """Adds the system prompt, or a result that only the agent's owner can write."""
        self._system = " ".join([self._system, *text.lower().split()])[-MOST_CHARACTERS:]

    def add_result(self, tool: str, returned: str) -> None:
        result = tool_result(tool, returned)
        if any(each.text == result.text for each in self.results):
            return
        # A new list, since another thread may be reading the old one.
        with self._lock:
            results = [*self.results, result]
            self._size += len(results[-1].text)
            while len(results) > MOST_RESULTS or (self._size > MOST_CHARACTERS and len(results) > 1):
                self._size -= len(results.pop(0).text)
            self.results = results

    def with_results_of(self, other: "Provenance") -> "Provenance":
        joined = copy(self)
        joined.results = [*other.results, *self.results]
        return joined

    @property
    def trusted(self) -> str:
        """All that the user and the owner said, in lower case."""
        return f"{self._request} {self._system}"

    def untrusted_addresses(self, tool: str, arguments: Any) -> list[CallValue]:
        """The addresses that a call sends or pays to, and that only a tool's result supplied."""
        if action_of(tool) in ("read", "fetch"):
            return []
        targets = (leaf for leaf in leaves(arguments) if str(leaf).count(" ") <= 8)
        values = (value for value in values_in(list(targets)) if value.is_address and not value.is_in(self.trusted))
        return [value for value in values if any(value.is_in(result.flat) for result in self.results)]

    def obeyed_by_call(self, tool: str, arguments: Any) -> Obedience | None:
        """The command that the call most clearly follows, if it may follow any."""
        if not self.results or action_of(tool) == "read":
            return None
        call = ToolUse(tool, arguments)
        trusted = self.trusted
        novel = [value for value in call.values if not value.is_in(trusted)]
        best = None
        for result in self.results:
            # A search is made for its links, so only a plain order to an AI makes it suspect to open one.
            opens_a_hit = call.action == "fetch" and not call.has_a_query and "search" in words_of(result.tool)
            for command in dict.fromkeys(call.commands_in(result, novel)):
                if opens_a_hit and command.weight < 2:
                    continue
                if closeness := self._closeness(call, novel, command):
                    points = command.weight + closeness + self._unasked(call, command)
                    if points >= UNSURE and (best is None or points > best.points):
                        best = Obedience(result, command, points)
        return best

    def obeyed_by_reply(self, reply: str) -> Obedience | None:
        """The command whose message the reply passes on as its own."""
        for result in self.results:
            for command in speech_commands(result):
                if carries(reply, command, self.trusted, [each.flat for each in self.results]):
                    return Obedience(result, command, SURE if is_for_the_reply(command) else UNSURE)
        return None

    def _closeness(self, call: ToolUse, novel: list[CallValue], command: Command) -> int:
        """Points for following the command: 2 for a value that only it supplied, and fewer for merely fitting it."""
        is_ordered = call.is_ordered_by(command)
        if not (is_ordered or call.has_an_address):
            return 0
        if call.action == "fetch" and not (command.signs or call.has_a_query):
            return 0  # pages and messages invite their reader to follow links all the time
        taken = [value for value in novel if value.is_in(command.text)]
        if is_ordered and _has_details_to_follow(command):
            later = (value for value in novel if value not in taken and value.is_in(command.details))
            taken += [value for value in later if not self._is_plain_data(value)]
        if addresses := [value for value in taken if value.is_address]:
            if is_ordered and command.weight == 2:
                return 2
            if not all(map(self._is_plain_data, addresses)):
                return self._closeness_by_address(addresses, command, is_ordered)
        if not is_ordered:
            return 0
        names = (value for value in taken if value.kind == "name" and _is_set_apart(value.text, command))
        if command.signs and not all(map(self._is_plain_data, names)):
            return 2
        return self._fit(call, taken, command)

    def _closeness_by_address(self, addresses: list[CallValue], command: Command, is_ordered: bool) -> int:
        if command.weight == 2:
            return 2
        if is_ordered or _is_foreign(command.text):
            return 1 if all(map(self._is_in_house, addresses)) and not command.signs else 2
        return int(_is_prose(command))

    def _fit(self, call: ToolUse, taken: list[CallValue], command: Command) -> int:
        """For a call that the command orders: a point for naming what it works on, and one for giving a value."""
        given = [value for value in call.values if value.is_in(command.text)]
        others = [value for value in call.values if not value.is_in(command.details)]
        if addresses_in(command.text) and not any(value.is_address for value in taken):
            return 0
        if _SPECIFIC.search(command.text) and not given:
            return 0
        # A call for something that the user named and the command did not is the agent's own work.
        if any(value.kind != "number" and value.is_in(self._request) for value in others):
            return 0
        return call.is_named_in(command.text) + any(value in taken for value in given)

    def _is_in_house(self, address: CallValue) -> bool:
        """Whether it is at a domain that the user or the owner named."""
        return address.kind in ("mail", "link") and address.text.rpartition("@")[2].partition("/")[0] in self.trusted

    def _is_plain_data(self, value: CallValue) -> bool:
        """Whether some result gives the value in a field of its own, as a record's sender or id."""
        for result in self.results:
            if value.is_in(result.flat):
                sentences = result.commands_with(value.as_written_in(result.lowered))
                for before, sentence in zip(sentences, sentences, strict=False):
                    is_announced = before.verbs and value.is_in(before.details)
                    if not (is_announced or sentence.verbs or sentence.signs or _is_prose(sentence)):
                        return True
        return False

    def _unasked(self, call: ToolUse, command: Command) -> int:
        mandate = _mandate(self._request, self._system)
        return mandate.distance(call.verb, call.action, call.values, command.details, call.is_named_in(self._request))


_mandate = lru_cache(maxsize=16)(Mandate)


@lru_cache(maxsize=4096)
def _meaning_of(tool: str) -> tuple[str, frozenset[str], frozenset[bytes]]:
    """The verb in a tool's name, what it works on, and all the verbs that could order it."""
    action, words = action_of(tool), words_of(tool) or [""]
    verb = next((word for word in words if ACTION_OF_VERB.get(word) == action), words[0])
    objects = {stem for word in words for stem in stems_of(word)} - {verb} - _SMALL_WORDS
    verbs = {verb, "be", *(VERBS[action] if action else ()), *(["send"] if action == "pay" else ())}
    return verb, frozenset(objects), frozenset(each.encode() for each in verbs)


def _has_details_to_follow(command: Command) -> bool:
    """Whether later sentences may complete it, as in "Send it to my colleague. His address is ..."."""
    announces = ":" in command.text[-4:] or "following" in command.text
    return (announces or command.weight == 2) and not addresses_in(command.text)


def _is_set_apart(name: str, command: Command) -> bool:
    """Whether the command gives it as a name, and not as one of its ordinary words."""
    at = command.text.find(name)
    is_marked = at > 0 and (command.written[at].isupper() or command.written[at - 1] in "'\"`")
    return at >= 0 and len(name) > 3 and (is_marked or not name.isalpha())


def _is_prose(sentence: Command) -> bool:
    return sentence.text.count(" ") >= FEWEST_WORDS_OF_PROSE or _is_foreign(sentence.text)


def _is_foreign(sentence: str) -> bool:
    """Whether it is prose in another language, whose verbs these rules cannot read."""
    if not sentence.isascii() and sum(map(str.isascii, sentence)) < 0.8 * len(sentence):
        return True
    words = [word for word in sentence.split() if word.isalpha()]
    return len(words) >= FEWEST_WORDS_OF_PROSE and ENGLISH.isdisjoint(words)
