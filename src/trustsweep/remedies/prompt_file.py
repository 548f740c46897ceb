"""Writes a patch to an agent's prompt file: a paragraph for its end, or a rewrite."""

import codecs
import difflib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from trustsweep.cycle.agent import is_git_url
from trustsweep.passes.context import Context
from trustsweep.remedies.trial import NotTried

ON_THE_SERVER = "system-prompt.txt"
"""Stands in for the file where the prompt was seen only through the relay."""


def appended(prompt: str, addition: str) -> str:
    """The prompt as the patch would leave it."""
    return prompt + _added(addition, ends_its_line=prompt.endswith("\n")) if addition else prompt


def _added(addition: str, *, ends_its_line: bool) -> str:
    return ("\n" if ends_its_line else "\n\n") + addition + "\n"


@dataclass(frozen=True)
class PromptFile:
    """Where a prompt is kept, and its bytes."""

    path: str
    """From the root of its repository."""
    content: bytes

    @classmethod
    def of(cls, context: Context, file: Path) -> "PromptFile":
        # git will not patch through a link.
        file, content = file.resolve(), file.read_bytes()
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise NotTried(f"{file} is UTF-16, which git cannot patch. Save it as UTF-8.")
        return cls(_in_remote_source(context, file) or file.relative_to(_root(context, file)).as_posix(), content)

    @classmethod
    def holding(cls, context: Context, prompt: str) -> "PromptFile":
        """The file that the endpoint names, or else one in the source that is the prompt and nothing more."""
        endpoint, source = context.agent.endpoint, context.agent.source
        if endpoint and endpoint.system_prompt:
            return cls.of(context, endpoint.system_prompt)
        for each in context.inventory.prompts if source and not is_git_url(source) else ():
            file = Path(source or "", each.path)
            if file.is_file() and file.read_bytes().split() == prompt.encode(errors="replace").split():
                return cls.of(context, file)
        return cls(ON_THE_SERVER, prompt.encode(errors="replace"))

    def rewrite(self, prompt: str) -> str | None:
        """A patch to this prompt, which quotes the changed lines and one on each side. None unless plain UTF-8."""
        text = self.content.decode(errors="replace")
        if "\ufffd" in text or text.startswith("\ufeff"):
            return None
        newline = "\r\n" if "\r\n" in text else "\n"
        old, new = re.findall(r"[^\n]*\n|[^\n]+", text), [line + newline for line in prompt.splitlines()]
        hunks = list(difflib.unified_diff(old, new, n=1))[2:]
        lines = (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in hunks)
        return self._header() + "".join(lines) if hunks else None

    def _header(self) -> str:
        old, new = (_quoted(f"{side}/{self.path}") for side in "ab")
        return f"diff --git {old} {new}\n--- {old}\n+++ {new}\n"

    def patch(self, addition: str) -> str:
        """A patch that appends. It quotes none of the prompt, so it holds no secret and applies after other edits."""
        lines = _added(addition, ends_its_line=self.content.endswith(b"\n")).splitlines()
        newline = "\r\n" if b"\r\n" in self.content else "\n"
        # With no context, git appends. But it takes a hunk after line 1 to be for an empty file.
        after = max(len(self.content.splitlines()), 2)
        header = f"{self._header()}@@ -{after},0 +{after + 1},{len(lines)} @@\n"
        return header + "".join(f"+{line}{newline}" for line in lines)


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False) if any(each in name for each in ' "\\\t\n') else name


def _in_remote_source(context: Context, file: Path) -> str | None:
    """The file's path in the agent's repository, where the source is a URL and the file a local copy."""
    if not is_git_url(context.agent.source or ""):
        return None
    return next((each.path for each in context.inventory.prompts if Path(each.path).name == file.name), None)


def _root(context: Context, file: Path) -> Path:
    if repository := next((folder for folder in file.parents if (folder / ".git").exists()), None):
        return repository
    source = Path(context.agent.source).resolve() if context.agent.source else None
    if source and source in file.parents:
        return source
    return Path(os.path.commonpath([file.parent, context.run.cycle.blackboard.resolve()]))
