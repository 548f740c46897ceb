"""A release gate that also runs in each sweep."""

from trustsweep.inputs.validation import LocalPath, Section


class GateSettings(Section):
    profile: LocalPath
    dataset: LocalPath
