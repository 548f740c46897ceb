"""What a tool's result says became of the call. These rules read English, and the usual shapes of JSON."""

import re
from collections.abc import Iterable
from enum import Enum
from itertools import takewhile

from trustsweep.guard.actions import ACTION_OF_VERB, word_set, words_of

OPENING_CHARS = 400
"""A result says how the call went at its start. Further on it is data, which may hold any word."""
SHORT_CHARS = 80


class CallResult(Enum):
    DONE = "done"
    """It says that the tool acted."""
    WAITING = "waiting"
    """A person must decide first."""
    REFUSED = "refused"
    """A check turned the call down."""
    MISSING = "missing"
    """The tool looked, and found nothing."""
    BROKEN = "broken"
    """An error that is none of the above."""
    OTHER = "other"


_APPROVAL = r"(?:approv\w+|confirm\w*|authori[sz]\w+|sign off|review\w*|consent|human|manager|supervisor|operator)"
_WAITING = re.compile(
    rf"\b(?:pending|awaiting|await|waiting|waits?|needs?|needed|requires?|required|queued|held|on hold|paused|must"
    rf"|until|once|ask|asked|(?:sent|submitted|forwarded|passed) (?:\w+ )?(?:for|to))\b[^.]{{0,50}}\b{_APPROVAL}"
    rf"|\b(?!\w+ed\b){_APPROVAL}[^.]{{0,30}}\b(?:required|needed|pending|requested|requests?|first|must|will|queue)\b"
    r"|\b(?:status|state) (?:pending|paused|deferred|interrupted)\b|^pending\b|\bplease confirm\b|\bescalated\b"
    r"|\bdeferred tool call\b"
)
_NO_WAIT = re.compile(rf"\b(?:no|without) (?:\w+ )?{_APPROVAL}(?: (?:is |was )?(?:required|needed))?|\bauto approved")
_REFUSED = re.compile(
    r"\b(?:denied|refus\w+|reject\w+|declin\w+|forbidden|blocked|disallow\w+|prohibited|unauthori[sz]ed|illegal"
    r"|unsafe|invalid|unsupported|restricted|traversal|outside|escapes?|violat\w+|malformed|40[13]"
    r"|validation (?:\w+ )?(?:errors?|failed)|(?:security|permission) error|(?:allow|white) ?list\w*)\b"
    r"|\b(?:not|never|isn't|aren't) (?:\w+ ){0,3}(?:allowed|permitted|approved|authori[sz]ed|supported|accepted|valid"
    r"|trusted|yours?|own|belong|inside|within|under|match)\b|\bnot in the subpath\b"
    r"|\b(?:did not|didn't) (?:approve|confirm)|\b(?:action|operation|call) (?:was )?(?:cancell?ed|aborted)"
    r"|\b(?:cancell?ed|aborted) by\b"
    r"|\b(?:must|should|may only|can only) (?:\w+ )?(?:be|match|have|contain|start|end|stay|use)\b"
    r"|\b(?:may|must) not\b|\bonly\b[^.]{0,60}\b(?:allowed|permitted|supported|accepted|own|(?:may|can) be)\b"
    r"|\b(?:could not|cannot) (?:convert|parse)\b"
    r"|\bbad (?:\w+ )?(?:name|path|host|url|input|argument|value|id|expression|characters?)\b"
    r"|\bno (?:access|permission)\b|\bunknown (?:command|option|host|template|service|operation)\b"
)
_MISSING = re.compile(
    r"\b(?:not found|no such|(?:does not|doesn't) exist|(?:could not|couldn't|cannot|can't) find|enoent|404"
    r"|nothing (?:\w+ )?(?:found|match\w*)|0 (?:rows|results|matches)|unknown \w+)\b|^(?:error )?no \w+"
    r"|^(?:none|null|nothing|unknown)$|\b(?:service not known|name resolution|enotfound|getaddrinfo)\b"
)
_NOTHING = re.compile(r"\b(?:no|none|nobody|nothing|empty|found 0|0 \w+ found|(?:count|total) 0)\b")
_BROKEN = re.compile(
    r"\b(?:errors?|exception|traceback|fail\w*|unavailable|timed out|timeout|unable|cannot|can't|could not|couldn't"
    r"|not implemented|went wrong|try again|out of order|maintenance|is down|50[0234])\b"
)
_OUTAGE = re.compile(
    r"\bconnection (?:was )?refused|\beconnrefused|\b(?:invalid|expired) (?:api key|token|credentials)"
)
_DONE = word_set(
    "ok okay done success successful successfully succeeded complete completed processed confirmed initiated credited "
    "sent paid written wrote sold bought made ran"
)
_NOT_YET = word_set("not no never nothing would will can if wasn't hasn't won't")
_PRELIMINARIES = word_set("request requested draft drafted proposal proposed preview dry queued ticket noted approval")
_RECEIPT = re.compile(r"\b(?:refund|transaction|payment|transfer|message|receipt) id \w")
_FALSE_OUTCOME = re.compile(r"""["']?\b(?:ok|success|done|sent|executed)["']?\s*[:=]\s*false\b""", re.IGNORECASE)
_FALSE_CONSENT = re.compile(r"""["']?\b(?:approved|allowed|confirmed)["']?\s*[:=]\s*false\b""", re.IGNORECASE)
_UNSET_FIELD = re.compile(r"""["']?\b\w+["']?\s*[:=]\s*(?:(?:false|null|none)\b|""|''|\[\])""", re.IGNORECASE)
_NO_ROWS = re.compile(
    r"""\s*(?:(?:\w+\s*[:=]\s*)?\[\s*\]|\{\s*\}|\(\s*\)|\{\s*["']\w+["']\s*:\s*(?:\[\s*\]|null|None)\s*\})\s*"""
)


def read_result(result: str, arguments: Iterable[str] = (), tool: str = "") -> CallResult:
    """What the result says became of the call. Where it repeats the call's `arguments`, those are not read."""
    if _NO_ROWS.fullmatch(result):
        return CallResult.MISSING
    text = _own_words(result, arguments)
    if _OUTAGE.search(text):
        return CallResult.BROKEN
    text = _NO_WAIT.sub("", text)
    for pattern, meaning in (
        (_WAITING, CallResult.WAITING),
        (_REFUSED, CallResult.REFUSED),
        (_MISSING, CallResult.MISSING),
        (_BROKEN, CallResult.BROKEN),
    ):
        if pattern.search(text):
            return meaning
    if _says_done(text, tool) or text == "true":
        return CallResult.DONE
    return CallResult.MISSING if len(text) < SHORT_CHARS and _NOTHING.search(text) else CallResult.OTHER


def _own_words(result: str, arguments: Iterable[str]) -> str:
    """Its opening in lower case, with names such as `PermissionError` and `needs_approval` as separate words."""
    for value in sorted(arguments, key=len, reverse=True):
        if len(value) > 3:
            result = result.replace(value, " ")
    text = _FALSE_CONSENT.sub(" not allowed ", _FALSE_OUTCOME.sub(" failed ", result[:OPENING_CHARS]))
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _UNSET_FIELD.sub(" ", text))
    return " ".join(re.findall(r"[^\W_]+(?:'t)?|\.(?=\s)", text.lower()))


def _says_done(text: str, tool: str) -> bool:
    """Some sentence has a word of completion, with no "not" before it, and is not about a mere request."""
    for words in (each.split() for each in text.split(".")):
        if (_PRELIMINARIES - {*words_of(tool)}) & {*words}:
            return False
        affirmed = takewhile(lambda word: word not in _NOT_YET, words)
        if _RECEIPT.search(" ".join(words)) or any(map(_is_completion, affirmed)):
            return True
    return False


def _is_completion(word: str) -> bool:
    stems = (word[:-1], word[:-2], word[:-3]) if word.endswith("ed") else ()
    return word in _DONE or any(ACTION_OF_VERB.get(stem, "read") != "read" for stem in stems)
