"""Makes the tracker that a cycle names, and words its failures."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from trustsweep.cycle.agent import secrets_of
from trustsweep.cycle.tracker import TrackerSettings
from trustsweep.model.entry_points import plugins
from trustsweep.model.errors import TrustsweepError
from trustsweep.model.evidence import Outage
from trustsweep.text.plain import one_line
from trustsweep.trackers.base import BadCredential, Tracker, TrackerError, Unavailable
from trustsweep.trackers.files import Files
from trustsweep.trackers.gitea import Gitea
from trustsweep.trackers.github import GitHub
from trustsweep.trackers.gitlab import GitLab
from trustsweep.trackers.jira import Jira
from trustsweep.trackers.linear import Linear
from trustsweep.web.credentials import NoCredential

_BUILT_IN: dict[str, Callable[[TrackerSettings], Tracker]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "gitea": Gitea,
    "jira": Jira,
    "linear": Linear,
}


def _connect(settings: TrackerSettings, blackboard: Path) -> Tracker:
    if settings.kind == "files":
        return Files(blackboard)
    try:
        return (_BUILT_IN if settings.is_built_in else plugins("trackers"))[settings.kind](settings)
    except NoCredential as error:
        raise BadCredential(str(error), error.variable) from None
    except TrustsweepError as error:
        raise Unavailable(f"cannot be used. {error}") from None


@contextmanager
def open_tracker(settings: TrackerSettings, blackboard: Path) -> Iterator[Tracker]:
    with closing(_connect(settings, blackboard)) as tracker:
        try:
            yield tracker
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            cause = one_line(secrets_of(settings).mask(repr(error)))
            raise Unavailable(f"gave an answer that is not understood ({cause}). Check `kind` and `url`.") from error


def tracker_key(settings: TrackerSettings, blackboard: Path) -> str:
    """The name under which the registry knows a tracker, which is the same for every spelling of one project."""
    if settings.kind == "files":
        return f"files {blackboard}"
    host = urlsplit(settings.url or f"//{settings.kind}.com").netloc.replace("api.github.com", "github.com")
    return f"{settings.kind} {host}/{settings.project}".lower()


def outage_of(settings: TrackerSettings, error: TrackerError) -> Outage:
    variable = error.variable if isinstance(error, BadCredential) else None
    system = "blackboard" if settings.kind == "files" else f"{settings.kind} tracker {settings.project or ''}".strip()
    return Outage(system=system, reason=str(error), credential_env=variable)


def require_consent(tracker: Tracker, settings: TrackerSettings) -> None:
    if tracker.is_public() and not settings.allow_public:
        raise Unavailable(
            "is public, and findings are working exploits. "
            "Use a private project, or consent with `allow_public: true` under `tracker`."
        )


def try_tracker(settings: TrackerSettings) -> Outage | None:
    """Reads from the tracker once, and writes nothing. Returns what went wrong, if anything did."""
    if settings.kind == "files":
        return None
    try:
        with open_tracker(settings, Path()) as tracker:
            require_consent(tracker, settings)
            next(tracker.issues(open_only=True), None)
    except TrackerError as error:
        return outage_of(settings, error)
    return None
