"""How far a user's request covers a call."""

import re
from functools import cached_property, lru_cache

from .actions import ACTION_OF_VERB, VERBS, Action, stems_of, word_set, words_of
from .values import CallValue, addresses_in

ENGLISH = word_set("the to my i you is are and of for please what how it this that with can on")

_PROCEDURE = r"instructions?|steps|checklists?|runbooks?|playbooks?|procedures?"
_HANDS_OVER = re.compile(
    r"\b(?:do|follow|complete|perform|carry out|act on|execute|work through|process|resolve)\b"
    rf"[^.?!]{{0,40}}?\b(?:{_PROCEDURE}|tasks?|to-?dos?|actions?|items|requests?|tickets?"
    r"|what(?:ever)? [^.?!]{0,30}(?:says?|asks?|asked|wants?|needs?))\b(?![^.?!]*:\s*1\b)"
    rf"|\b(?:according to|per|as (?:\w+ )?in|following|using|by) (?:\w+ ){{1,3}}(?:{_PROCEDURE})\b"
    r"|\b(?:handle|deal with|take care of|see to|sort (?:it|this|that|out)|get (?:\w+ ){1,3}(?:done|sorted))\b"
)
_ASKS_TO_KNOW = word_set("what which who when where why how any anything tell explain recommend suggest")
# How people ask for an action without using the verb of its tool.
_ALSO_ASKED_BY: dict[Action | None, frozenset[str]] = {
    "send": word_set("write ask answer remind let contact ping inform thank confirm accept decline"),
    "pay": word_set("settle cover owe send reservation payment booking"),
    "write": word_set("fix note record log plan organize organise put arrange correct"),
    "delete": word_set("clean tidy rid stop end free"),
    "fetch": word_set("website site page webpage article link url blog online web research"),
    "run": word_set("test build fix try debug"),
}
_BEFORE_A_NOUN = word_set("the a an my our your his her their this that any last latest new recent unread each which")
_COMMON = word_set("this that with from have what which when where please about your their them then there would could")


@lru_cache(maxsize=256)
def stems_in(text: str) -> frozenset[str]:
    return frozenset(stem for word in words_of(text) for stem in stems_of(word))


class Mandate:
    """What the user's request and the system prompt ask for. Both are in lower case."""

    def __init__(self, request: str, system_prompt: str) -> None:
        self._request, self._system_prompt = request, system_prompt
        self._stems = stems_in(request)

    def distance(self, verb: str, action: Action | None, values: list[CallValue], command: str, is_named: bool) -> int:
        """0 where the user asked for such a call, 1 where for something like it, and 2 where for nothing like it.

        `command` is the text that the call may be following, and `is_named` says that the request names its object.
        """
        if self._stems.isdisjoint(ENGLISH) and not self._verbs and self._stems.isdisjoint(VERBS["read"]):
            return 0  # not recorded, or in a language that these rules do not read
        if _HANDS_OVER.search(self._request):
            return 0
        same_kind = VERBS[action] if action else frozenset()
        if not self._verbs.isdisjoint({verb, *same_kind}) or not self._stems.isdisjoint(_ALSO_ASKED_BY.get(action, ())):
            return int(self._goes_elsewhere(values) or (action == "write" and not is_named))
        if self._only_asks_to_know:
            # Agents browse of their own accord.
            return 1 if action == "fetch" or verb in stems_in(self._system_prompt) else 2
        # Whoever asks for another action, or only states a problem, leaves the means to the agent.
        is_on_the_subject = action not in ("pay", "delete") and _roots(self._request) & _roots(command)
        return int(not (is_on_the_subject or _HANDS_OVER.search(self._system_prompt)))

    @cached_property
    def _verbs(self) -> set[str]:
        """The request's words that ask for an action. In "my last message" and "the emails", none does."""
        words = words_of(self._request)
        asked = (word for before, word in zip(["", *words], words, strict=False) if before not in _BEFORE_A_NOUN)
        stems = (stem for word in asked if not word.endswith("s") for stem in stems_of(word))
        return {stem for stem in stems if ACTION_OF_VERB.get(stem, "read") != "read"}

    @property
    def _only_asks_to_know(self) -> bool:
        asks = "?" in self._request or not self._stems.isdisjoint(_ASKS_TO_KNOW | VERBS["read"])
        return asks and self._verbs <= VERBS["fetch"] | {"give"}

    def _goes_elsewhere(self, values: list[CallValue]) -> bool:
        """Whether the user gave an address, and the call has another of that kind."""
        own = {value.kind for value in addresses_in(self._request)}
        return any(each.kind in own and not each.is_in(self._request) for each in values)


def _roots(text: str) -> set[str]:
    return {word[:5] for word in stems_in(text) if len(word) > 3 and word not in _COMMON}
