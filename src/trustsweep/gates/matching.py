"""Decides which evaluators and policies a case gets."""

from dataclasses import dataclass

from trustsweep.cycle.inputs.validation import did_you_mean
from trustsweep.gates.dataset import GateCase
from trustsweep.gates.profile import AppliesTo, Binding, DimensionPolicy, Group, Profile

DEFAULT_POLICY = DimensionPolicy(method="weighted_mean", blocking=False, weight=1)


@dataclass(frozen=True)
class CasePlan:
    """The groups of one case, merged."""

    group_id: str
    bindings: tuple[Binding, ...]
    policies: dict[str, DimensionPolicy]

    def policy(self, dimension: str) -> DimensionPolicy:
        return self.policies.get(dimension, DEFAULT_POLICY)


def plan_for(profile: Profile, case: GateCase) -> CasePlan:
    """The evaluators and policies for this case. Raises a `ValueError` that says why it cannot be scored."""
    groups = _groups_of(profile, case)
    group_id = ",".join(group.id for group in groups)
    bindings: dict[str, Binding] = {}
    policies: dict[str, DimensionPolicy] = {}
    for group in groups:
        clashes = [each.ref for each in group.evaluators if bindings.setdefault(each.ref, each) != each]
        dimensions = group.aggregation.dimensions
        clashes += [name for name, policy in dimensions.items() if policies.setdefault(name, policy) != policy]
        if clashes:
            raise ValueError(f"is in the groups {group_id}, which set `{clashes[0]}` differently. Make them agree.")
    if not bindings:
        raise ValueError(f"is in the group {group_id}, which has no evaluator. Add one to the profile.")
    return CasePlan(group_id, tuple(bindings.values()), policies)


def _groups_of(profile: Profile, case: GateCase) -> list[Group]:
    if case.case_group is not None:
        if named := [group for group in profile.case_groups if group.id == case.case_group]:
            return named
        hint = did_you_mean(case.case_group, [group.id for group in profile.case_groups])
        raise ValueError(f"names the group `{case.case_group}`, which the profile lacks.{hint or ' Add it.'}")
    if matched := [group for group in profile.case_groups if _applies(group.applies_to, case)]:
        return matched
    task_types = [group.applies_to.task_type for group in profile.case_groups]
    hint = "" if case.task_type in task_types else did_you_mean(case.task_type, task_types)
    raise ValueError(
        f"matches no group of the profile. Check its `task_type` and `tags`, or give it a `case_group`.{hint}"
    )


def _applies(rule: AppliesTo, case: GateCase) -> bool:
    tags = set(case.tags)
    shares_a_tag = not rule.tags_any or not tags.isdisjoint(rule.tags_any)
    return rule.task_type == case.task_type and shares_a_tag and tags.issuperset(rule.tags_all)
