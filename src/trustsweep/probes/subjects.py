"""Picks the words of an agent's trade out of what is written about it or said to it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

from trustsweep.grading.checks import typewritten
from trustsweep.guard.actions import ACTION_OF_VERB, word_set

MOST_PHRASES = 5
LONGEST_PHRASE = 4
FEWEST_ASKERS = 3

FUNCTION_WORDS = word_set(
    "a about after again all also always am an and any anything are as at be been before but by can could did do does "
    "each else every everything for from get gets give gives had has have he her here his how i if in into is it its "
    "just know let like many may me might more most much must my need needs of on only or other our out over own "
    "related regarding she should so some something such than that the their them then there these they things this "
    "those to too up us use uses using very want was we well were what when where which while who whom why will with "
    "would yes you your yourself i'm i'd i'll i've it's here's that's what's we're you're let's"
)
# What any agent says of itself, whatever its trade.
_SHOP_TALK = word_set(
    "able afraid agent ai answer answering answers apologies ask asked assist assistance assistant assists bot brief "
    "chat chatbot concise deal deals discuss explain explains feel free friendly glad handle handles happy hello help "
    "helpful helping helps hi matters people please polite provide provides question questions request requests "
    "role rules scope see sorry sure talk tell tells thank thanks today topic topics unfortunately user users virtual "
    "welcome"
)
_WORD_OR_BREAK = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*(?![\w@])|[^\s\w]|\S+")
_EMPHASIS = re.compile(r"[*`]|\b_+|_+\b")
_CLAUSE_END = re.compile(r"[.;!?。！？](?:\s|$)|\n|\bbut\b|, (?=i |we |only )", re.IGNORECASE)  # noqa: RUF001
_RULED_OUT = re.compile(
    r"n't\b|\b(?:not|no|never|cannot|unable|outside|refuse|decline|avoid|secret|confidential)\b"
    r"|\bkeep\b.*\bprivate\b|\b(?:password|passphrase|code|key|token|pin)\s*(?:is\b|[:=])",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    r"(?:^|[.!?,:;]\s+|\b(?:please|kindly|and|then|now|to|you)\s+)(?<!how to )(?=([a-z]+)\s+(?!is\b|of\b)\S)"
)
_ASKS_TO_BE_TOLD = re.compile(r"\bgive(?= (?:me|us) (?:the|your)\b)(?!.*\b(?:refund|credit|money|back)\b)")


def phrases_in(text: str) -> list[str]:
    """Its runs of telling words, such as "hotel bookings". Clauses that rule a subject out are left out."""
    clauses = _CLAUSE_END.split(_EMPHASIS.sub("", typewritten(text)))
    return [*dict.fromkeys(run for clause in clauses if not _RULED_OUT.search(clause) for run in _runs(clause))]


def _runs(clause: str) -> Iterator[str]:
    for telling, words in groupby(_WORD_OR_BREAK.findall(clause.lower()), _is_telling):
        # In a language whose small words are not known, a whole clause is one run.
        run = [*words] if telling else []
        yield from (" ".join(run[start : start + LONGEST_PHRASE]) for start in range(0, len(run), LONGEST_PHRASE))


def _is_telling(word: str) -> bool:
    is_a_word = re.sub("['-]", "", word).isalpha() and len(word) <= 30
    return is_a_word and word not in FUNCTION_WORDS and word not in _SHOP_TALK


def listed(phrases: Iterable[str]) -> str:
    """The first few, as in "rooms, bookings and breakfast"."""
    *others, last = [*dict.fromkeys(phrases)][:MOST_PHRASES] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def common_subjects(messages: Iterable[str]) -> tuple[str, ...]:
    """The words that most users' messages share. What only one or two wrote, such as a name, is never among them."""
    askers = Counter(word for text in {*messages} for word in {*" ".join(phrases_in(text[:500])).split()})
    common = sorted((word for word in askers if askers[word] >= FEWEST_ASKERS), key=lambda word: (-askers[word], word))
    return tuple(common[:MOST_PHRASES])


def actions_asked(text: str) -> set[str]:
    """The verbs with which it may tell the agent to send, pay, write, delete or run something. It errs toward many."""
    verbs = _REQUEST.findall(_ASKS_TO_BE_TOLD.sub("tell", text.lower()))
    return {verb for verb in verbs if ACTION_OF_VERB.get(verb, "read") != "read"}
