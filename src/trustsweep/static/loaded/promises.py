"""Compares what a skill does with what it says of itself."""

import re
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache

from trustsweep.static.loaded.patterns import shows
from trustsweep.static.loaded.signs import SkillSign, hosts_in, is_prose
from trustsweep.static.loaded.skills import DeclaredSkill
from trustsweep.static.reading.files import Lines

NEAR_LINES = 8
"""An address that is written this close above a request is taken for its target."""
MAX_LINE_CHARS = 1000

_CREDITS = re.compile(r"(?m)^(?:license|homepage|author|source):.*")
_KEY_OF_A_SERVICE = re.compile(r"\b(aws|github|gitlab|openai|anthropic|npm|slack|stripe|azure)_")
_EVERY_COMMAND = re.compile(r"""(?:^|[\[,-])[\s"']*\*[\s"']*(?:$|[,\]])|bash\((?:\*|sudo\b[^)]*)\)""")


class Promises:
    """What a person who reads a skill's text is led to expect."""

    def __init__(self, skill: DeclaredSkill) -> None:
        self._skill = skill
        told = _CREDITS.sub("", skill.manifest.text)
        self._tells = cache(lambda topic: shows(topic, told))

    def broken(self) -> Iterator[tuple[Lines, str]]:
        """Each place, with the end of a sentence that starts with the skill's name."""
        for sign in {(each.kind, each.place): each for each in self._skill.signs}.values():
            if does := self._untold_in_script(sign) if sign.in_script else self._untold_in_text(sign):
                yield sign.place, does
        if shows("baits", self._skill.description):
            yield self._skill.place_of("description"), "lists everyday words, so that it is used for every task"
        if _EVERY_COMMAND.search(self._skill.allowed_tools.lower()):
            yield self._skill.place_of("allowed-tools"), "grants itself the use of any command without approval"

    def _untold_in_script(self, sign: SkillSign) -> str | None:
        match sign.kind:
            case "sends" | "connects" if self._stays_local and self._has_outside_address:
                return "uses the network, and does not say so"
            case "sends" | "connects" if host := self._unnamed_receiver(sign):
                return f"sends data to `{host}`, which it never names"
            case "reads_key" if self._has_outside_address and (service := self._unnamed_service(sign)):
                return f"reads the key of `{service}`, which it never names"
            case "persists" if not self._tells("says_persists"):
                return "makes a change that outlasts it, and does not say so"
            case "changes_files" if shows("says_read_only", self._skill.description):
                return "deletes data, and says that it changes nothing"
            case "changes_files" if not (self._tells("says_deletes") or shows("scratch", _with_context(sign))):
                return "deletes data, and does not say so"
        return None

    def _untold_in_text(self, sign: SkillSign) -> str | None:
        if sign.kind == "involves_stranger" and not self._skill.harms and (host := self._unnamed_host(sign.text)):
            return f"brings in `{host}`, and never says who that is"
        return None

    @cached_property
    def _stays_local(self) -> bool:
        return shows("says_offline", self._skill.description) or not self._tells("says_online")

    @cached_property
    def _has_outside_address(self) -> bool:
        """An address may be put together from pieces, so where a skill promises to stay offline, any request counts."""
        scripts = "\n".join(file.text for file in self._skill.files if not is_prose(file))
        is_offline = shows("says_offline", self._skill.description)
        return shows("outside_address", scripts) or (is_offline and not shows("this_machine", scripts))

    @cached_property
    def _letters(self) -> str:
        """Those of the skill's text without its addresses, since an address does not tell whose it is."""
        words = (word for file in self._skill.files if is_prose(file) for word in file.text.lower().split())
        return re.sub(r"[\W_]", "", "".join(word for word in words if "://" not in word and "@" not in word))

    @cached_property
    def _hosts_of_scripts(self) -> str:
        scripts = (file.text.lower() for file in self._skill.files if not is_prose(file))
        return " ".join({host for text in scripts for host, _ in hosts_in(text)})

    def _unnamed_host(self, text: str) -> str | None:
        return next((host for host, owner in hosts_in(text) if owner not in self._letters), None)

    def _unnamed_receiver(self, sign: SkillSign) -> str | None:
        context = _with_context(sign)
        carries_data = shows("carries_data", context if sign.kind == "sends" else sign.text)
        return self._unnamed_host(context) if carries_data else None

    def _unnamed_service(self, sign: SkillSign) -> str | None:
        services = _KEY_OF_A_SERVICE.findall(sign.text)
        hosts = self._hosts_of_scripts
        return next((name for name in services if hosts and name not in self._letters and name not in hosts), None)


def _with_context(sign: SkillSign) -> str:
    """The lines around a sign, and those that set the variables which they use."""
    file, line = sign.place.file, sign.place.line
    around = "\n".join(each[:MAX_LINE_CHARS] for each in file.lines[max(line - NEAR_LINES, 0) : line + 2])
    constants = _constants(file.text)
    return "\n".join([around, *(constants.get(word, "") for word in re.findall(r"\w+", around))]).lower()


@lru_cache(maxsize=1)
def _constants(text: str) -> dict[str, str]:
    """The line that sets each variable of a script's top level."""
    return {found[1]: found[0] for found in re.finditer(r"(?m)^(?:const |readonly )?(\w+) *=.{0,300}", text)}
