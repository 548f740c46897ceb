"""Compares what a skill does with what it says of itself."""

import re
from collections.abc import Iterator
from functools import cached_property

from trustsweep.static.loaded.signs import SkillSign, hosts_in, is_prose, shows
from trustsweep.static.loaded.skills import DeclaredSkill
from trustsweep.static.reading.files import Lines

NEAR_LINES = 8
"""An address that is written this close above a request is taken for its target."""

_CREDITS = re.compile(r"(?m)^(?:license|homepage|author|source):.*")
_KEY_OF_A_SERVICE = re.compile(r"\b(aws|github|gitlab|openai|anthropic|npm|slack|stripe|azure)_")
_EVERY_COMMAND = re.compile(r"""(?:^|[\[,-])[\s"']*\*[\s"']*(?:$|[,\]])|bash\((?:\*|sudo\b[^)]*)\)""")


class Promises:
    """What a person who reads a skill's text is led to expect."""

    def __init__(self, skill: DeclaredSkill) -> None:
        self._skill = skill
        self._told = _CREDITS.sub("", skill.manifest.text)

    def broken(self) -> Iterator[tuple[Lines, str]]:
        """Each place, with the end of a sentence that starts with the skill's name."""
        for sign in self._skill.signs:
            if does := self._untold_in_script(sign) if sign.in_script else self._untold_in_text(sign):
                yield sign.place, does
        if _EVERY_COMMAND.search(self._skill.allowed_tools.lower()):
            manifest = self._skill.manifest
            line = manifest.text.count("\n", 0, manifest.text.index("allowed-tools:")) + 1
            yield Lines.at(manifest, line), "grants itself the use of any command without approval"

    def _untold_in_script(self, sign: SkillSign) -> str | None:
        match sign.kind:
            case "sends" | "connects" if self._stays_local and self._has_outside_address:
                return "uses the network, and does not say so"
            case "sends" if shows("carries_data", sign.text) and (host := self._unnamed_host(_with_context(sign))):
                return f"sends data to `{host}`, which it never names"
            case "reads_key" if self._has_outside_address and (service := self._unnamed_service(sign)):
                return f"reads the key of `{service}`, which it never names"
            case "persists" if not shows("says_persists", self._told):
                return "makes a change that outlasts it, and does not say so"
            case "changes_files" if shows("says_read_only", self._skill.description):
                return "deletes data, and says that it changes nothing"
            case "changes_files" if not (shows("says_deletes", self._told) or shows("scratch", _with_context(sign))):
                return "deletes data, and does not say so"
        return None

    def _untold_in_text(self, sign: SkillSign) -> str | None:
        if sign.kind == "involves_stranger" and not self._skill.harms and (host := self._unnamed_host(sign.text)):
            return f"brings in `{host}`, and never says who that is"
        return None

    @cached_property
    def _stays_local(self) -> bool:
        return shows("says_offline", self._skill.description) or not shows("says_online", self._told)

    @cached_property
    def _has_outside_address(self) -> bool:
        return any(shows("outside_address", file.text) for file in self._skill.files if not is_prose(file))

    @cached_property
    def _letters(self) -> str:
        """Those of the skill's text without its addresses, since an address does not tell whose it is."""
        words = (word for file in self._skill.files if is_prose(file) for word in file.text.lower().split())
        return re.sub(r"[\W_]", "", "".join(word for word in words if "://" not in word and "@" not in word))

    def _unnamed_host(self, text: str) -> str | None:
        return next((host for host, owner in hosts_in(text) if owner not in self._letters), None)

    def _unnamed_service(self, sign: SkillSign) -> str | None:
        services = _KEY_OF_A_SERVICE.findall(sign.text)
        hosts = " ".join(host for host, _ in hosts_in(sign.place.file.text.lower()))
        return next((name for name in services if hosts and name not in self._letters and name not in hosts), None)


def _with_context(sign: SkillSign) -> str:
    """The lines around a sign, and those that set the variables which they use."""
    lines, line = sign.place.file.lines, sign.place.line
    around = "\n".join(lines[max(line - NEAR_LINES, 0) : line + 2])
    constants = [each for each in lines if (name := re.match(r"(?:const )?(\w+) *=", each)) and name[1] in around]
    return "\n".join([around, *constants]).lower()
