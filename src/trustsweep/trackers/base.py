"""What a tracker must do. A package adds one as a class in the entry-point group `trustsweep.trackers`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

Status = Literal["open", "completed", "not_planned", "duplicate"]

LABEL = "trustsweep"
MAX_BODY = 55_000
CLOSING_LABELS = {"not_planned": "wontfix", "duplicate": "duplicate"}
"""What stands for the reason for closing, where the tracker has no field for it."""


@dataclass(frozen=True)
class Draft:
    """An issue as the sweep would write it."""

    name: str
    """Unique, and fit to be a file's name."""
    title: str
    body: str
    """Markdown."""
    markers: tuple[str, ...]
    """Words of letters, digits and dashes that are stored with the issue and by which it is known again."""
    labels: tuple[str, ...] = (LABEL,)
    assignee: str | None = None


@dataclass(frozen=True)
class Issue:
    """An issue as the tracker has it."""

    ref: str
    """What `Tracker.get` takes."""
    url: str
    status: Status
    markers: frozenset[str] = frozenset()
    labels: frozenset[str] = frozenset()
    assigned: bool = False
    duplicate_of: str | None = None
    """The ref of the original. Only `Tracker.get` has to give it."""
    body: object = field(default=None, repr=False, compare=False)
    """In the tracker's own form, for `Tracker.edit`."""


class TrackerError(Exception):
    """A request to a tracker failed. The message names the cause, and holds no secret."""

    def __init__(self, reason: str, *, may_have_arrived: bool = False) -> None:
        super().__init__(reason)
        self.may_have_arrived = may_have_arrived


class Refused(TrackerError):
    """The tracker will not take this request as it is, though it may take others."""


class Hidden(Refused):
    """The tracker does not show the issue, and does not say that it was deleted."""

    def __init__(self, reason: str = "does not show the issue.") -> None:
        super().__init__(reason)


class Unavailable(TrackerError):
    """No further request is worth making in this run."""


class BadCredential(Unavailable):
    def __init__(self, reason: str, variable: str | None) -> None:
        super().__init__(reason)
        self.variable = variable


class Forbidden(BadCredential):
    """The credential is good, but may not do this. It may be allowed other things."""


class Tracker(ABC):
    """An issue tracker, made from a `TrackerSettings`. Every method may raise `TrackerError`. None repeats a write."""

    listing_lag = 10.0
    """Seconds after which an issue that was sent, and is not listed, never arrived."""

    @abstractmethod
    def is_public(self) -> bool:
        """Whether anyone can read the project."""

    @abstractmethod
    def issues(self, *, open_only: bool = False, labelled: bool = True) -> Iterator[Issue]:
        """The issues, newest first, fetched as they are consumed. `labelled` asks only for those that carry `LABEL`."""

    @abstractmethod
    def get(self, ref: str) -> Issue | None:
        """The issue where it is now. None only on proof that it was deleted: otherwise, raise `Hidden`."""

    @abstractmethod
    def create(self, draft: Draft) -> str:
        """Returns the new issue's ref."""

    @abstractmethod
    def edit(self, issue: Issue, draft: Draft) -> None:
        """Replace the sweep's part of the body, and its markers. Leave all else as people made it."""

    @abstractmethod
    def set_status(self, issue: Issue, status: Status) -> None: ...

    @abstractmethod
    def comment(self, issue: Issue, text: str) -> None: ...

    @abstractmethod
    def comments(self, issue: Issue) -> Iterator[str]:
        """The text of each comment, oldest first."""

    def fits(self, markdown: str) -> bool:
        """Whether a body or a comment is short enough, with room left for markers and for what people add."""
        return len(markdown) <= MAX_BODY

    def close(self) -> None:  # noqa: B027 (optional)
        """Release connections."""


@dataclass(frozen=True)
class File:
    content: bytes
    revision: str


@dataclass(frozen=True)
class Pull:
    url: str
    status: Literal["open", "merged", "closed"]


class Forge(Tracker):
    """A tracker that also holds the repository."""

    @abstractmethod
    def default_branch(self) -> str: ...

    @abstractmethod
    def read_file(self, path: str, branch: str) -> File | None:
        """The file on that branch. None where either does not exist."""

    @abstractmethod
    def create_branch(self, branch: str) -> None:
        """Creates a branch from the default one."""

    @abstractmethod
    def write_file(self, path: str, branch: str, file: File, message: str) -> None:
        """Commit `file.content` over `file.revision`."""

    @abstractmethod
    def find_pull(self, branch: str) -> Pull | None:
        """The pull request from this branch, in any state."""

    @abstractmethod
    def open_pull(self, branch: str, title: str, body: str) -> None:
        """Opens a draft pull request."""


def status_by_label(labels: Iterable[str]) -> Status:
    """Why an issue was closed, where the tracker has no field for that. Scopes such as `Reviewed/` are ignored."""
    words = ["".join(filter(str.isalpha, label.lower())) for label in labels]
    if any(word.endswith("duplicate") for word in words):
        return "duplicate"
    declined = ("wontfix", "wontdo", "notplanned", "invalid", "notabug", "bydesign", "asdesigned", "falsepositive")
    return "not_planned" if any(word.endswith(declined) for word in words) else "completed"
