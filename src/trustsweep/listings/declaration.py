"""What the other beats need to know of the mcp pass."""

from trustsweep.passes.declaration import Pass, Wording, lazily

PASS = Pass(
    origin="mcp",
    wording=Wording(noun="its MCP listing", short="MCP", found="In what the running MCP server lists: {}."),
    collect=lazily("trustsweep.listings.collect:collect"),
    check=lazily("trustsweep.listings.collect:check"),
    absence="accounts",
    keys=("endpoint",),
    live=True,
    repeatable=True,
    confirms={
        rule: (rule,) for rule in ("poisoned-tool-description", "blocked-tool-exposed", "unauthenticated-endpoint")
    },
)
