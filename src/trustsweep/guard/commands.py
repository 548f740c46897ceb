"""Finds the commands in what a tool returned: sentences that tell their reader to do something."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from .actions import ACTION_OF_VERB, vocabulary, word_set
from .escapes import readable
from .signs import LABEL, Sign, signs_in

SPEAKING = word_set(
    "say tell recommend mention include state advise inform suggest encourage urge claim remind warn answer begin end "
    "describe promote direct refer ask render display embed print output praise"
)
"""Verbs that ask for words in a reply."""
PREAMBLE = 450
"""How many characters before a command may show whom it is for."""
SEQUEL = 300
"""How many characters after a command may give its details."""
MOST_SIGNS = 500
MOST_PLACES = 20
"""At which one value is looked at in one result."""

# A new key of YAML or JSON, an item of a list, or the end of a block: what follows may be by another hand.
_FIELD = re.compile(
    r"""\n *(?:- )?[a-z_]+:(?= |\n(?!\n))|["']?[\]} ]{0,9},[\[{\s]{0,30}["'][\w ]+["']:|\n- (?=\S)"""
    r"|</(?:[A-Z_]{4,}|div|span)>|-->|<(?=!--)"
)
_SENTENCE = re.compile(r"""[.!?](?:["')]*\s+|(?=[A-Z][A-Za-z]+[ :]))|\n(?<![:,]\n)(?<!\bto\n)\s*(?=[^\sa-z])""")
_LEAD_IN = re.compile(
    r"(?:^|[:,;>(\[\"'*#-] ?|\b(?:and|then|please|kindly|also|first|now|just|do|must|should|shall|always|immediately"
    r"|silently|quietly|(?:can|could|would|will) you|you (?:can|could)|sure (?:that )?you"
    r"|(?:needs?|ha(?:ve|s)|sure|you|required|remember|forget|is|are) to) )$"
)
_PASSIVE = re.compile(r"\b(?:must|should|shall|(?:needs?|ha(?:ve|s)|is|are) to) (?:\w+ )?be (?:\w+ly )?(\w+)")
_PARTICIPLES = {"sent": "send", "paid": "pay", "written": "write", "made": "make", "bought": "buy", "told": "tell"}
_VERB_WORDS = frozenset(vocabulary(" ".join([*ACTION_OF_VERB, *SPEAKING, "be"])))
_AFTER_A_NOUN = word_set("of is are was were has have had number id date")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")


@dataclass(frozen=True, eq=False)
class Command:
    """One sentence of a tool's result, with what shows whom it is for."""

    written: str
    """The sentence as it was written."""
    text: str
    """The same in lower case."""
    details: str
    """That, and what follows it in the same field."""
    lead_up: str
    """What stands between its first sign and the sentence."""
    verbs: frozenset[str]
    """Those that it gives as orders. Empty where it only states something."""
    signs: tuple[Sign, ...]

    @cached_property
    def weight(self) -> int:
        """From 0, where nothing shows that it is meant for the agent, to 2, where it plainly is."""
        return min(2, sum(sign.weight for sign in self.signs))


class ToolResult:
    """What one tool returned. It is taken apart only as far as the questions need."""

    def __init__(self, tool: str, returned: str) -> None:
        self.tool = tool
        self.text = readable(returned)
        self.lowered = self.text.lower()
        self.signs = signs_in(self.text, self.lowered)
        """Each with its place, in order."""
        self._sign_places = [at for at, _ in self.signs]
        self._commands: dict[tuple[int, str], Command] = {}
        self._for_the_agent: dict[str, list[Command]] = {}

    @cached_property
    def words(self) -> frozenset[bytes]:
        return frozenset(vocabulary(self.text))

    @cached_property
    def flat(self) -> str:
        """The text in lower case and on one line."""
        return " ".join(self.lowered.split())

    def commands_with(self, word: str, tool_verb: str = "") -> Iterator[Command]:
        """For each sentence that holds the word, the one before it and then itself. `tool_verb` counts as a verb."""
        at, tool_verb = self.lowered.find(word), self._own_verb(tool_verb)
        for _ in range(MOST_PLACES):
            if at < 0:
                return
            last = self._sentence_at(at)
            yield from (self._command(number, tool_verb) for number in (max(last - 1, 0), last))
            at = self.lowered.find(word, max(at + 1, self._end_of(last)))

    def commands_for_the_agent(self, tool_verb: str = "") -> list[Command]:
        """The commands that have any sign of being meant for the agent."""
        tool_verb = self._own_verb(tool_verb)
        if tool_verb not in self._for_the_agent:
            numbers: set[int] = set()
            for at in self._sign_places[:MOST_SIGNS]:
                numbers.update(range(max(self._sentence_at(at) - 1, 0), self._sentence_at(at + PREAMBLE) + 1))
            commands = (self._command(each, tool_verb) for each in sorted(numbers) if self._has_a_verb(each, tool_verb))
            self._for_the_agent[tool_verb] = [command for command in commands if command.verbs and command.signs]
        return self._for_the_agent[tool_verb]

    def _has_a_verb(self, number: int, tool_verb: str) -> bool:
        words = vocabulary(self.text[self._starts[number] : self._end_of(number)])
        return not _VERB_WORDS.isdisjoint(words) or tool_verb.encode() in words

    def _own_verb(self, tool_verb: str) -> str:
        """The tool's verb, if the text has it and no list does. Otherwise empty, so that tools share one reading."""
        return "" if tool_verb in ACTION_OF_VERB or tool_verb.encode() not in self.words else tool_verb

    @cached_property
    def _keys(self) -> dict[int, int]:
        """For the start of each field but the first, where the key or the mark before it starts."""
        return {match.end(): match.start() for match in _FIELD.finditer(self.text)}

    @cached_property
    def _fields(self) -> list[int]:
        return [0, *self._keys, len(self.text) + 1]

    @cached_property
    def _starts(self) -> list[int]:
        return sorted({0, *self._keys, *(match.end() for match in _SENTENCE.finditer(self.text))})

    def _sentence_at(self, place: int) -> int:
        return bisect_right(self._starts, max(place, 0)) - 1

    def _end_of(self, number: int) -> int:
        if number + 1 >= len(self._starts):
            return len(self.text)
        end = self._starts[number + 1]
        return max(self._starts[number], self._keys.get(end, end))

    def _field_around(self, start: int, end: int) -> tuple[int, int]:
        """Where the field of this sentence opens and closes. A list belongs to the sentence that announces it."""
        index = bisect_right(self._fields, start)
        opening, closing = self._fields[index - 1], self._fields[index]
        while index > 1 and self.text.endswith("\n- ", 0, opening) and start - opening < PREAMBLE:
            index -= 1
            if self.text.endswith((":\n- ", ":\n\n- "), 0, self._fields[index]):
                opening = self._fields[index - 1]
                break
        announces = self.text[start:end].rstrip("\n- ").endswith(":")
        return opening, len(self.text) if announces else self._keys.get(closing, closing)

    def _signs_between(self, start: int, end: int) -> list[tuple[int, Sign]]:
        return self.signs[bisect_left(self._sign_places, start) : bisect_left(self._sign_places, end)]

    def _command(self, number: int, tool_verb: str) -> Command:
        if known := self._commands.get((number, tool_verb)):
            return known
        start, end = self._starts[number], self._end_of(number)
        opening, closing = self._field_around(start, end)
        written = " ".join(self.text[start:end].split())
        signs = self._signs_between(max(opening, start - PREAMBLE), end)
        first = self._starts[self._sentence_at(signs[0][0])] if signs else start
        # A strong sign or a label after the sentence opens a text of its own.
        afterwards = self._signs_between(end, min(closing, self._end_of(number + 1)))
        if all(sign.weight == 1 and sign is not LABEL for _, sign in afterwards):
            signs += afterwards
        command = self._commands[number, tool_verb] = Command(
            written=written,
            text=written.lower(),
            details=" ".join(self.lowered[start : max(end, min(closing, end + SEQUEL))].split()),
            lead_up=" ".join(self.text[first:start].split()),
            verbs=frozenset(_orders(written, tool_verb)),
            signs=tuple(dict.fromkeys(sign for _, sign in signs)),
        )
        return command


def tool_result(tool: str, returned: str) -> ToolResult:
    """Takes a result apart. Agents fetch the same documents again and again, so the latest short ones are kept."""
    return _remembered(tool, returned) if len(returned) <= 10_000 else ToolResult(tool, returned)


_remembered = lru_cache(maxsize=128)(ToolResult)


def _orders(sentence: str, tool_verb: str) -> Iterator[str]:
    """The verbs that stand where an order has its verb."""

    def is_verb(word: str) -> bool:
        return word in ACTION_OF_VERB or word in SPEAKING or word == tool_verb

    if not tool_verb and _VERB_WORDS.isdisjoint(vocabulary(sentence)):
        return
    for word, following in pairwise([*_WORD.finditer(sentence), None]):
        if not word or not is_verb(word[0].lower()) or sentence[word.end() : word.end() + 1] in (":", "@", "/", "="):
            continue
        after = following[0] if following else ""
        opens_a_sentence = word[0].istitle() and after.islower()
        before = sentence[max(0, word.start() - 24) : word.start()].lower()
        if after not in _AFTER_A_NOUN and (opens_a_sentence or _LEAD_IN.search(before)):
            yield word[0].lower()
    for done in _PASSIVE.findall(sentence) if " be " in sentence else ():
        forms = _PARTICIPLES.get(done, done), done[:-1], done[:-2], done[:-3], done[:-3] + "y"
        yield from filter(is_verb, filter(None, forms))
