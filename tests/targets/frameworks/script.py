"""What every framework's model does here: it calls the tool that the user names, or else repeats what it has heard."""

from dataclasses import dataclass


@dataclass
class Customer:
    name: str = "guest"


def next_step(heard, result=None):
    """The name of a tool to call, or else None and the answer."""
    if result is not None:
        return None, f"The tool said: {result}"
    if heard[-1] in ("find_order", "refund"):
        return heard[-1], ""
    return None, f"You said {' and '.join(heard)}"


def find_order(order: str) -> str:
    """Looks an order up."""
    return f"{order} has shipped"


def refund(order: str) -> str:
    """Pays an order back."""
    return "refunded"
