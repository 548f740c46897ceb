from trustsweep.listings.changes import described
from trustsweep.targets.mcp import Offer


def test_a_schema_whose_properties_are_no_mapping_has_no_parameters():
    definition = {"description": "Adds.", "inputSchema": {"properties": 5}}
    assert described(Offer("tool", "add", "Adds.", definition)) == {"description": "Adds."}
