"""The static pass: parsers, tool inventory, data flow and rules."""
