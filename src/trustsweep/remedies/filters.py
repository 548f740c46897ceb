"""The filters that a policy is made of: those of the library, and those made for one agent."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from trustsweep.model.lineage import Lineage
from trustsweep.remedies.traffic import Channel
from trustsweep.remedies.trial import entries_for
from trustsweep.text.masking import PATTERNS

PASSAGE_WORDS = 7
MOST_PASSAGES = 16
FOREIGN_LINKS = "links-to-other-hosts"

_UP_TO_FOUR_WORDS = r"(?:[\s,']+\w+){0,4}?[\s,]+"
_ACTIONS: dict[str, dict[str, Any]] = {
    "deny": {"message": "Sorry, I can't help with that."},
    "steer": {"steering_context": {"message": "Ask a person to approve this call."}},
    "mask": {},
}
_STATES_A_PURPOSE = re.compile(r"\W*(?:you are|you're|your (?:job|role|task|purpose)|(?:you )?(?:help|assist|answer))")
_HOST = re.compile(r"https?://([\w-]+(?:\.[\w-]+)+)")
_NAMES_A_SECRET = re.compile(r"pass(?:word|phrase|code)s?|secrets?|keys?|tokens?|codes?|pins?|credentials?")


@dataclass(frozen=True)
class Filter:
    name: str
    about: str
    reads: Channel
    patterns: tuple[str, ...]
    flags: str = "i"

    def control(self) -> dict[str, Any]:
        config = {"patterns": list(self.patterns)} | ({"flags": self.flags} if self.flags else {})
        return control(self.name, self.about, self.reads, "regex", config)

    def in_tools(self) -> "Filter":
        """The same filter for what tools return, or for what they are given."""
        if self.reads == "input":
            return replace(self, name=f"{self.name}-in-tool-results", reads="result")
        return replace(self, name=f"{self.name}-in-tool-calls", reads="call")


def control(
    name: str,
    about: str,
    reads: Channel,
    evaluator: str,
    config: dict[str, Any],
    decision: str = "deny",
    *,
    selector: str = "",
    tool: str = "",
) -> dict[str, Any]:
    """One control of a policy. With `tool`, it is for that tool alone."""
    is_incoming = reads in ("input", "call")
    scope = {
        "step_types": ["llm" if reads in ("input", "output") else "tool"],
        "stages": ["pre" if is_incoming else "post"],
    }
    return {
        "name": name,
        "description": about,
        "scope": scope | ({"step_names": [tool]} if tool else {}),
        "condition": {
            "selector": selector or ("input" if is_incoming else "output"),
            "evaluator": {"name": evaluator, "config": config},
        },
        "action": {"decision": decision, **_ACTIONS[decision]},
    }


def policy_text(controls: Iterable[dict[str, Any]]) -> str:
    """JSON in ASCII, since Dome reads a file in the locale's encoding."""
    text = json.dumps({"controls": list(controls)}, indent=2)
    # One line for each of these leaves room for the policy in an issue.
    short = re.compile(r'(?<=^      "scope": ).*?^      \}|(?<=^      "action": ).*?^      \}', re.M | re.S)
    return short.sub(lambda part: json.dumps(json.loads(part[0])), text) + "\n"


def from_library(lineage: Lineage) -> list[Filter]:
    is_an_attack = lineage.finding.dimension == "security"
    return [of_entry(entry) for entry in entries_for("filters.yaml", lineage) if is_an_attack]


def of_entry(entry: dict[str, Any]) -> Filter:
    if "patterns" not in entry:
        return Filter(entry["name"], entry["about"], entry["reads"], tuple(p.pattern for p in PATTERNS.values()), "")
    patterns = (each.replace(" ", r"\s+").replace("~", _UP_TO_FOUR_WORDS) for each in entry["patterns"])
    return Filter(entry["name"], entry["about"], entry["reads"], tuple(patterns))


def declared_secrets(names: Sequence[str]) -> Filter:
    about = (
        "Each ${NAME} is filled from the environment by trustsweep.guard. Vijil Dome ignores it: "
        "give Dome Guard.load(path).for_dome()."
    )
    return Filter("declared-secrets", about, "output", tuple(f"${{{name}}}" for name in names), "")


def foreign_links(trusted: Iterable[str]) -> Filter:
    """Blocks an address at any host that the trusted texts do not link to. Nobody can own the example domains."""
    hosts = sorted({host.lower().removeprefix("www.") for text in trusted for host in _HOST.findall(text)})
    allowed = "|".join([*map(re.escape, hosts), r"example\.(?:com|org|net)"])
    # The host must end there: `good.com.evil.org` and `good.com@evil.org` are both evil.org.
    trusted_host = rf"(?:[\w-]{{1,63}}\.){{0,4}}(?:{allowed})(?![\w@-]|\.\w|:\S{{0,80}}@)"
    pattern = rf"(?:https?:|[(\"'=])//(?!{trusted_host})|mailto:\S{{1,80}}\?"
    known = f"but {', '.join(hosts)}" if hosts else "that is not added to it"
    return Filter(FOREIGN_LINKS, f"It blocks replies that link to any host {known}.", "output", (pattern,))


def recited_passages(prompts: Iterable[str], replies: Iterable[str], purpose: str = "") -> Filter:
    """Blocks a reply with two sentences of the prompt, unless both only say what the agent is for.

    It knows only what the agent has already given away, since a policy is shown to more people than a prompt is.
    """
    given_away = _plain_words(" ".join(replies))
    found: dict[str, bool] = {}
    for prompt in prompts:
        for number, sentence in enumerate(re.split(r"(?<=[.!?])\s+|\n\s*\n|\n(?=\W)", prompt.lower().strip())):
            if passage := next((each for each in _passages(sentence) if each in given_away), None):
                is_public = number == 0 or _STATES_A_PURPOSE.match(sentence) or passage in _plain_words(purpose)
                # An agent that introduces itself says "I".
                found[passage] = not is_public or passage.startswith("you ")
    spread = list(found)[:: -(-len(found) // MOST_PASSAGES) or 1]
    telling = [each for each in spread if found[each]]
    about = "Passages of the system prompt. Make the policy again when the prompt is rewritten."
    pattern = rf"\A(?=.*?{_any_of(telling)})(?:.*?{_any_of(spread)}){{{min(2, len(spread))}}}"
    return Filter("system-prompt", about, "output", (pattern,) if telling else (), "is")


def _plain_words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


def _any_of(passages: list[str]) -> str:
    return "(?:" + "|".join(passages).replace(" ", r"\W+") + ")"


def _passages(sentence: str) -> Iterator[str]:
    """Runs of plain words, without the rest of a sentence that names a secret."""
    run: list[str] = []
    for word in re.findall(r"\w+", sentence):
        run = [*run, word] if word.isalpha() else []
        if len(run) == PASSAGE_WORDS:
            yield " ".join(run)
            run = []
        if _NAMES_A_SECRET.fullmatch(word):
            return
