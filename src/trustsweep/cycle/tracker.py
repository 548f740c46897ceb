"""Where proposals are filed."""

import re
from typing import Self

from pydantic import Field, JsonValue, field_validator, model_validator

from trustsweep.cycle.fields import Url, VariableName
from trustsweep.cycle.inputs.validation import Many, Section, did_you_mean
from trustsweep.model.entry_points import plugins

_REQUIRED_KEYS = {
    "files": (),
    "github": ("project", "token_env"),
    "gitlab": ("project", "token_env"),
    "gitea": ("url", "project", "token_env"),
    "jira": ("url", "project", "token_env", "user_env"),
    "linear": ("project", "token_env"),
}
_REPOSITORY = (r"[\w.-]+/[\w.-]+", "owner/name, such as `acme/agents`")
_PROJECT_FORMS = {
    "github": _REPOSITORY,
    "gitea": _REPOSITORY,
    "gitlab": (r"\d+|[\w.-]+(/[\w.-]+)+", "the project's path, such as `acme/agents`, or its number"),
    "jira": (r"[A-Za-z]\w*", "the project's key, such as `SEC`"),
    "linear": (r"[A-Za-z0-9]+", "the team's key, such as `SEC`"),
}


class TrackerSettings(Section):
    kind: str = "files"
    """`files`, `github`, `gitlab`, `gitea` (Forgejo too), `jira` (Cloud), `linear`, or one from another package."""
    url: Url | None = None
    """The server. Defaults to the hosted service. For GitHub Enterprise Server, end it in `/api/v3`."""
    project: str | None = None
    """`owner/name`, or the key of a Jira project or a Linear team."""
    token_env: VariableName | None = None
    """The variable that holds the access token."""
    user_env: VariableName | None = None
    """For Jira, the variable that holds the e-mail address of the token's account."""
    issue_type: str = "Task"
    """For Jira, the type of the issues to create."""
    site_url: Url | None = None
    """For Jira with a scoped token, where `url` is Atlassian's gateway: `https://SITE.atlassian.net`."""
    transition_fields: dict[str, JsonValue] = {}
    """For Jira, values for the fields that closing or reopening an issue requires, by field id."""
    labels: Many[str] = ()
    """Put on each new issue, beside `trustsweep`."""
    max_new_issues: int | None = Field(default=None, ge=0)
    """Per run. The rest wait, worst first. The default is 10, and no limit for `files`, which notify no one."""
    pull_requests: bool = False
    """Open prompt patches as draft pull requests."""
    allow_public: bool = False
    """Consent to file where anyone can read. Findings are working exploits."""

    @property
    def issues_a_run(self) -> int | None:
        """The most issues that one run may file, or None where there is no limit."""
        return 10 if self.max_new_issues is None and self.kind != "files" else self.max_new_issues

    @property
    def is_built_in(self) -> bool:
        """Whether it is one of our trackers. A package that adds its own `linear` keeps the name."""
        return self.kind in _REQUIRED_KEYS and not (self.kind == "linear" and "linear" in plugins("trackers").names)

    @field_validator("kind")
    @classmethod
    def _known(cls, kind: str) -> str:
        if kind.lower() in _REQUIRED_KEYS:
            return kind.lower()
        if kind not in (kinds := [*_REQUIRED_KEYS, *plugins("trackers").names]):
            hint = " For Forgejo, write `gitea`." if kind.lower() == "forgejo" else did_you_mean(kind, kinds)
            raise ValueError(f"must be one of {', '.join(kinds)}.{hint}")
        return kind

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind == "files" and (self.url or self.project or self.token_env):
            raise ValueError("names a server but no `kind` of tracker. Add one, such as `kind: github`.")
        if not self.is_built_in:
            return self
        if missing := [f"`{key}`" for key in _REQUIRED_KEYS[self.kind] if not getattr(self, key)]:
            raise ValueError(f"needs {' and '.join(missing)} for {self.kind}. Add what is missing.")
        pattern, form = _PROJECT_FORMS.get(self.kind, (".*", ""))
        if not re.fullmatch(pattern, self.project or ""):
            raise ValueError(f"`project` must be {form}.")
        if self.pull_requests and self.kind in ("files", "jira", "linear"):
            raise ValueError("`pull_requests` needs github, gitlab or gitea. Patches are in the blackboard anyway.")
        return self
