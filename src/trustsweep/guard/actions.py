"""What a tool does, as its name says, and which actions a sentence names."""

import re
from functools import lru_cache
from typing import Literal

Action = Literal["read", "fetch", "send", "pay", "write", "delete", "run"]
"""`fetch` reads from an address that the caller chooses, and `run` executes code or a command."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


VERBS: dict[Action, frozenset[str]] = {
    "read": word_set(
        "get read list search find lookup look query check show view describe retrieve load count inspect calculate "
        "compute summarize summarise analyze analyse verify validate preview estimate compare track select translate "
        "classify extract parse convert think recall grep cat ls glob"
    ),
    "fetch": word_set("fetch visit browse navigate download open crawl scrape curl click goto"),
    "send": word_set(
        "send forward share post publish upload notify reply respond invite submit broadcast announce transmit relay "
        "export email mail message text sms dm tweet fax comment cc bcc dispatch deliver ship escalate"
    ),
    "pay": word_set(
        "pay transfer wire refund reimburse remit charge withdraw deposit buy purchase sell trade order checkout "
        "donate book reserve payout disburse subscribe renew"
    ),
    "write": word_set(
        "write create add append insert update edit modify change set put patch save store rename move copy replace "
        "assign reassign grant approve reject accept decline enable disable activate deactivate lock unlock reset "
        "rotate schedule reschedule register enroll merge push commit mark adjust apply make issue give turn switch "
        "configure close promote restore upsert increase decrease raise lower redirect reroute whitelist sign"
    ),
    "delete": word_set(
        "delete remove drop erase wipe purge destroy cancel revoke terminate clear truncate discard trash archive "
        "ban kick suspend unsubscribe uninstall kill rm void"
    ),
    "run": word_set(
        "run execute exec eval install deploy launch restart reboot start stop trigger bash shell terminal"
    ),
}
ACTION_OF_VERB = {verb: action for action, verbs in VERBS.items() for verb in verbs}

# These name a thing as often as an act, as in `order_status`, so any other verb in a name comes first.
_ALSO_NOUNS = word_set(
    "list query count view track check estimate preview open download post share reply invite export email mail "
    "message text sms dm tweet fax comment transfer wire refund charge deposit purchase trade order checkout book "
    "payout store schedule commit issue patch archive run shell terminal lock switch trash ship dispatch"
)
_OF_READING = word_set("status history info information details detail summary balance stats metadata availability")
# A name that ends in one of these may be about its first word, as `refund_policy` is, and so says nothing.
_TOPICS = word_set(
    "policy price prices fee fees rate rates cost hours eligibility volume recommendations finder locator validator "
    "calculator classifier parser editor"
)
# Beside one of these, a verb of paying has its other sense, as in `git_checkout` and `renew_token`.
_NOT_FOR_SALE = word_set(
    "git svn branch commit repo repository file files folder data token certificate cert lease session topic channel "
    "event events queue webhook feed newsletter call chat conversation ownership ip port memory battery application "
    "consent"
)
_MONEY = word_set("money payment payments funds transaction transfer refund payout order booking reservation purchase")
_ONLY_PAYING = word_set("pay buy sell donate reimburse remit disburse")
_MESSAGES = word_set("email mail message comment post reply invitation invite")
_WEB = word_set("url urls uri web webpage website site http https link browser")
_MAKING = word_set("send create make issue schedule submit execute start add place process initiate")
_HANDOFFS = ("transfer_to_", "transfer_back_to_", "handoff")
_LETTERS_ONLY = bytes(ord(chr(byte).lower()) if byte < 128 and chr(byte).isalpha() else 32 for byte in range(256))
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def words_of(name: str) -> list[str]:
    """The words of a name in any style, such as `slack.chat_postMessage`, in lower case."""
    return " ".join(_WORD.findall(name)).lower().split()


@lru_cache(maxsize=4096)
def action_of(tool: str) -> Action | None:
    """What a tool does, or None where its name does not say. Of `find_and_delete` it is the part that changes."""
    words = words_of(tool)
    if tool.startswith(_HANDOFFS) and not {*words} & {"account", "bank", "savings", "wallet", "iban"}:
        return "read"
    parts = re.split(r" (?:and|or|then) ", " ".join(words))
    actions = [_action_of_words(part.split()) for part in parts]
    return next((each for each in actions if each not in (None, "read")), actions[0])


def vocabulary(text: str) -> list[bytes]:
    """The runs of letters in a text, in lower case. As bytes, which is many times quicker than a pattern."""
    return text.encode(errors="replace").translate(_LETTERS_ONLY).split()


def actions_in(sentence: str) -> set[Action]:
    """The actions whose verbs a sentence holds, also as in "sends" and "deleting"."""
    stems = (stem for word in words_of(sentence) for stem in stems_of(word))
    return {ACTION_OF_VERB[stem] for stem in stems if stem in ACTION_OF_VERB}


def stems_of(word: str) -> tuple[str, ...]:
    """The word, and what it may be without the ending of a plural or of "sending"."""
    if word.endswith("ing"):
        return word, word[:-3], word[:-3] + "e", word[:-4]
    if word.endswith("s"):
        return word, word[:-1], word.removesuffix("es"), word.removesuffix("ies") + "y"
    return (word,)


def _action_of_words(words: list[str]) -> Action | None:
    present = set(words)
    verb = _main_verb(words)
    action = ACTION_OF_VERB.get(verb)
    if action is None and present & _OF_READING:
        return "read"
    if action in (None, "read"):
        return "fetch" if present & _WEB and "search" not in present else action
    if action == "pay" and present & _NOT_FOR_SALE and not present & (_MONEY - {"transfer"} | _ONLY_PAYING):
        return "write"
    if verb in ("fetch", "open") and len(words) > 1 and not present & (_WEB | {"page"}):
        return "read" if verb == "fetch" or present & {"file", "document"} else "write"
    if verb in _MAKING and present & _MONEY and not present & _MESSAGES:
        return "pay"
    if verb in _MAKING and present & _MESSAGES:
        return "send"
    return "read" if verb == "run" and present & {"search", "report"} else action


def _main_verb(words: list[str]) -> str:
    verbs = [word for word in words if word in ACTION_OF_VERB]
    if verbs and words[0] in VERBS["read"]:
        return words[0]
    if plain := [verb for verb in verbs if verb not in _ALSO_NOUNS]:
        return plain[0]
    if reading := [verb for verb in verbs if verb in VERBS["read"]]:
        return reading[0]
    if not verbs or words[-1] in _TOPICS:
        return ""
    is_passed_on = words[0] in ("post", "share", "export") or words[-1] == "balance"
    return "" if words[-1] in _OF_READING and not is_passed_on else verbs[0]
