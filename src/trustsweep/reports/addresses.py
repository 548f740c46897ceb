"""One message to one address, through Apprise. Its URLs hold secrets, so little of what it logs is repeated."""

import logging
import os
import re
from copy import copy
from hashlib import sha256
from typing import Any, NamedTuple

from apprise import Apprise, AppriseAsset, AppriseResultStatus
from apprise.attachment.memory import AttachMemory
from apprise.plugins.email import NotifyEmail

from trustsweep.model.errors import TrustsweepError
from trustsweep.reports.messages import Message

# Its lines can quote a URL, so they reach no log. Why a mail failed is told only at the level of debugging.
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").setLevel(logging.DEBUG)

_TELLING = re.compile(
    r"\[Errno -?\d+\] ([A-Za-z ]+)|(certificate verify failed|wrong version number|timed out|unexpectedly closed)"
    r"|(?:error=|Exception: \(|: \(|refused: )([45]\d\d)\b",
    re.IGNORECASE,
)
_AFTER_SENDING = re.compile(r"Read timed out|Connection aborted|^Socket Exception: Connection unexpectedly closed")


class Failure(NamedTuple):
    reason: str
    may_have_arrived: bool = False


class Address:
    def __init__(self, service: Any) -> None:
        self._service = service
        self.key = sha256(service.url(privacy=True).partition("#")[0].encode()).hexdigest()[:12]
        """The same after a change of password, and no help in guessing one."""

    def send(self, message: Message) -> Failure | None:
        attach = None
        if message.attachment and self._service.attachment_support:
            name, content = message.attachment
            attach = AttachMemory(content=content, name=name, mimetype="application/pdf")  # type: ignore[no-untyped-call]
        result = Apprise(self._service).notify(
            message.body, message.subject, message.tone, body_format="text", attach=attach, log_level=logging.DEBUG
        )
        with result:
            lines = [entry.message for entry in result.logs() if entry.level != "DEBUG" or "Exception" in entry.message]
        if result:
            return None
        telling = next(filter(None, map(_TELLING.search, lines)), None)
        cause = (
            "" if telling is None else f" ({f'it answered {telling[3]}' if telling[3] else telling[1] or telling[2]})"
        )
        # A mail server that hangs up before the greeting logs a connection error too.
        was_sent = any(map(_AFTER_SENDING.search, lines)) and not any("while submitting" in each for each in lines)
        in_doubt = was_sent or result.status == AppriseResultStatus.TIMEOUT
        return Failure(f"{self._service.service_name} did not confirm it{cause}.", in_doubt)


def addresses_in(variable: str) -> list[Address]:
    """The addresses in a variable, with one for each mail recipient, so that one refusal resends to nobody else."""
    if not (urls := os.environ.get(variable, "").strip()):
        raise TrustsweepError(f"{variable} is not set. Set it where the sweep runs.")
    # With no image addresses, chat clients load nothing from Apprise's site.
    asset = AppriseAsset(app_id="trustsweep", app_desc="trustsweep", app_url="", image_url_mask="", image_url_logo="")
    services = Apprise(asset=asset)
    if not services.add(urls):
        raise TrustsweepError(
            f"{variable} must hold Apprise URLs, such as mailtos://user:password@host?to=a@example.com."
        )
    return [Address(each) for service in services for each in _one_recipient_each(service)]


def _one_recipient_each(service: Any) -> list[Any]:
    if not isinstance(service, NotifyEmail) or len(service.targets) < 2:
        return [service]
    singles = []
    for index, target in enumerate(service.targets):
        single = copy(service)
        single.targets = [target]
        if index:
            single.cc, single.bcc = set(), set()
        singles.append(single)
    return singles
