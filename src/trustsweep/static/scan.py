"""The static pass."""

from dataclasses import dataclass

from trustsweep.cycle.contract import Contract
from trustsweep.evidence import Evidence
from trustsweep.inventory import Inventory


@dataclass(frozen=True)
class Scan:
    evidence: Evidence
    inventory: Inventory


def scan(source: str, contract: Contract | None = None) -> Scan:
    return Scan(Evidence(origin="static", status="failed", reason="No rules are installed."), Inventory())
