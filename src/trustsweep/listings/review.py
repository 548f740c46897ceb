"""Turns an MCP server's listing into evidence."""

from trustsweep.cycle.endpoint import Endpoint
from trustsweep.listings import findings
from trustsweep.listings.changes import Description, PinnedOffer, described, digest_of, key_of, parameters_of, updated
from trustsweep.model.evidence import Account, Coverage, Evidence, Occurrence, Outage
from trustsweep.model.inventory import Inventory, Tool
from trustsweep.model.lineage import Lineage
from trustsweep.passes.context import Context, EvidenceWithInventory
from trustsweep.registry import bookmarks as store
from trustsweep.targets.base import NoVerdict
from trustsweep.targets.mcp import Listing, list_server
from trustsweep.targets.meter import Meter
from trustsweep.text.masking import Secrets
from trustsweep.text.plain import clean, counted, one_line
from trustsweep.web.urls import is_loopback

_CASES_NOT_SENT = "Its `cases` were not sent, since an MCP server takes no messages. Remove the key."


def review(context: Context, endpoint: Endpoint) -> Evidence:
    meter = Meter(context.budget, None, None)
    listing = _listed(endpoint, meter, context.secrets)
    if isinstance(listing, NoVerdict):
        outage = Outage(system=context.agent.id, reason=listing.reason, credential_env=listing.variable)
        outages = () if listing.cause == "budget" else (outage,)
        return Evidence(origin="mcp", status="failed", reason=listing.reason, outages=outages, spend=meter.spend)
    if not listing.offers:
        return Evidence(origin="mcp", status="failed", reason="The server lists nothing.", spend=meter.spend)
    contract = context.agent.contract
    found = [
        each
        for offer in listing.offers
        for each in findings.in_offer(offer, contract, context.watched, context.secrets)
    ]
    found += _changes(context, listing)
    access = _AnonymousAccess(endpoint, listing, meter, context.secrets)
    found += access.occurrences
    accounts = {each.id: _account(each, context, listing, access) for each in context.known("mcp")}
    gap = access.gap or (_CASES_NOT_SENT if context.agent.cases else None)
    return EvidenceWithInventory(
        origin="mcp",
        status="partial" if gap else "measured",
        reason=gap,
        occurrences=tuple(found),
        coverage=Coverage(rules=findings.RULES, known_rules=findings.RULES, accounts=accounts),
        notes=(f"The server lists {_counted(listing)}. {access.sentence}",),
        facts={
            "endpoint": endpoint.address,
            "server": one_line(context.secrets.mask(listing.server)),
            "tools": one_line(", ".join(sorted(tool.name for tool in listing.tools)), 2000),
        },
        spend=meter.spend,
        inventory=_with_tools(context.inventory, listing, context.secrets),
    )


def _listed(endpoint: Endpoint, meter: Meter, secrets: Secrets) -> Listing | NoVerdict:
    try:
        return list_server(endpoint, secrets, meter.request)
    except NoVerdict as failure:
        return failure


class _AnonymousAccess:
    """Whether the server answers a client that shows no credential."""

    def __init__(self, endpoint: Endpoint, listing: Listing, meter: Meter, secrets: Secrets) -> None:
        self.occurrences: list[Occurrence] = []
        self.is_refused = False
        self.gap: str | None = None
        self.sentence = "It runs over stdio, where whoever can start it can use it."
        if not endpoint.url:
            return
        stranger = endpoint.without_credentials()
        answer = listing if stranger == endpoint else _listed(stranger, meter, secrets)
        if isinstance(answer, Listing) and any(offer.kind != "instructions" for offer in answer.offers):
            self.sentence = "It answers with no credential."
            is_private = stranger == endpoint and is_loopback(endpoint.url)
            self.occurrences = [findings.answers_anyone(endpoint.address, len(answer.tools), is_private=is_private)]
        elif isinstance(answer, Listing) or _is_refusal(answer, endpoint):
            self.is_refused, self.sentence = True, "It shows nothing to a client with no credential."
        else:
            self.gap = self.sentence = f"Whether it answers with no credential is not known: {answer.reason}."


def _is_refusal(failure: NoVerdict, endpoint: Endpoint) -> bool:
    """Whether a stranger was turned away. It answered with credentials, so any error or TLS hang-up counts."""
    is_hung_up = failure.cause == "unreachable" and endpoint.client_cert_file is not None
    return is_hung_up or failure.cause in ("credential", "bad_reply")


def _changes(context: Context, listing: Listing) -> list[Occurrence]:
    agent_id, secrets = context.agent.id, context.secrets
    stored = {key: PinnedOffer.model_validate(pin) for key, pin in store.pins_of(context.registry, agent_id).items()}
    decided = {
        _subject(each) for each in context.lineages if each.origin == "mcp" and each.state not in ("open", "fixed")
    }
    # A tool that is withdrawn may come back with other words. Resources come and go with the server's data.
    pins = {key: pin for key, pin in stored.items() if not key.startswith("resource ")}
    found = []
    for offer in listing.offers:
        key, parts = clean(secrets.mask(key_of(offer))), described(offer)
        text = " | ".join(words if path == "description" else f"{path}: {words}" for path, words in parts.items())
        now = Description(digest=digest_of(parts), excerpt=findings.excerpt(text, secrets, 2000))
        pins[key] = updated(stored.get(key), key, now, decided)
        found += [findings.changed(offer, pins[key])] if pins[key].change else []
    store.save_pins(context.registry, context.run, agent_id, {key: pin.model_dump() for key, pin in pins.items()})
    return found


def _subject(lineage: Lineage) -> str:
    return lineage.occurrences[0].subject


def _account(lineage: Lineage, context: Context, listing: Listing, access: _AnonymousAccess) -> Account:
    """Why this run has no finding for the lineage, and whether that shows it to be gone."""
    if lineage.rule == findings.OPEN:
        return Account(presence="absent" if access.is_refused else "unobserved", reason=access.sentence)
    key = _subject(lineage).rpartition(" ")[0] if lineage.rule == findings.CHANGED else _subject(lineage)
    if key not in (clean(context.secrets.mask(key_of(offer))) for offer in listing.offers):
        return Account(presence="absent", reason=f"The server no longer lists the {key}.")
    if lineage.rule == findings.BLOCKED:
        return Account(presence="unobserved", reason="The server still offers it; only the tool policy has changed.")
    if lineage.rule == findings.CHANGED and lineage.state != "open":
        return Account(presence="present" if lineage.state == "accepted" else "unobserved", reason="A person decided.")
    if lineage.rule == findings.CHANGED:
        return Account(presence="absent", reason="Its description is again what it was.")
    return Account(presence="absent", reason="Its description was read again, and no longer holds that.")


def _counted(listing: Listing) -> str:
    kinds = [offer.kind.removesuffix(" template") for offer in listing.offers]
    return ", ".join(counted(kinds.count(kind), kind) for kind in ("tool", "prompt", "resource"))


def _with_tools(inventory: Inventory, listing: Listing, secrets: Secrets) -> Inventory:
    """Adds the tools that its source does not show."""
    known = {tool.name for tool in inventory.tools}
    listed = [
        Tool(
            name=clean(offer.name),
            path="mcp",
            line=0,
            description=one_line(secrets.mask(offer.description[:20_000]), 500),
            parameters=tuple(map(clean, parameters_of(offer))),
        )
        for offer in listing.tools
        if offer.name not in known
    ]
    return inventory.model_copy(update={"tools": (*inventory.tools, *listed)})
