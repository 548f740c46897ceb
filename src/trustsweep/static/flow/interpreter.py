"""Works out the value of every node of one function, class body or module."""

from collections.abc import Callable, Sequence
from functools import reduce

from msgspec import Struct
from msgspec.structs import replace

from trustsweep.static.flow import calls, checks, facts, library, names, strings
from trustsweep.static.flow.engine import Checks, Flow, FunctionSummary, OverBudget
from trustsweep.static.flow.frame import Frame
from trustsweep.static.flow.harms import CONFINING, PUBLIC
from trustsweep.static.idioms import IDIOMS, is_secret_name, matches
from trustsweep.static.syntax.labels import NO_LABELS, straight_from
from trustsweep.static.syntax.nodes import NOTHING, UNKNOWN, Node, Scope, Value, derived, either, join

_ARITHMETIC = frozenset({"-", "*", "**", "//", "|", "&"})
_PLACES = frozenset({"path", "url", PUBLIC})
_SECRET = frozenset({"secret"})


class _Ending(Struct):
    """The state at the end of one way through a statement."""

    variables: dict[str, Value]
    checks: Checks
    has_left: bool
    is_waived: bool = False


class _Exit(Struct):
    """One way out of a function."""

    value: Value
    checks: Checks
    checks_if: dict[bool, Checks]
    is_waived: bool


def _checks_a_place(before: Checks, after: Checks) -> bool:
    """Whether a path or a host has been checked in between."""
    return after is not before and facts.only(after, _PLACES) != facts.only(before, _PLACES)


def _held(ways: Sequence[tuple[Checks, bool]]) -> Checks:
    """What holds after any of these ways, of which some are taken only where the operator waives a check."""
    if len(ways) < 2:
        return ways[0][0] if ways else {}
    always = reduce(facts.common, [held for held, _ in ways])
    usual = [held for held, is_waived in ways if not is_waived]
    is_optional = 0 < len(usual) < len(ways)
    return facts.both(always, facts.only(reduce(facts.common, usual), CONFINING)) if is_optional else always


class Interpreter(Frame):
    """A method named `on_<kind>` gives the value of that kind of node."""

    def __init__(self, flow: Flow, scope: Scope, summary: FunctionSummary) -> None:
        super().__init__(flow, scope, summary)
        self.has_left = False
        self._exits: list[_Exit] = []
        self._jumps: list[_Ending] | None = None
        """Within a loop, the state at each `break` and `continue`."""
        self._is_waived = False
        """Within a branch that only the operator's setting leads to."""

    def run(self) -> None:
        scope = self.scope
        for param in scope.params:
            param.value = scope.variables[param.text.lstrip("*")] = self._parameter(param)
        for statement in scope.node.kids:
            for node in statement.kids if statement.kind == "block" else [statement]:
                if node.defines and node.text:
                    scope.variables[node.text] = Value(refs=(node.defines,), node=node)
        try:
            self.sequence(scope.node.kids)
        except OverBudget:
            self.checks = {}
            self._summarise()
            raise
        self._summarise()

    def _summarise(self) -> None:
        """Fills in the summary from every way out. A check of a path or a host counts though a setting can skip it."""
        if not self.has_left:
            self._exits.append(_Exit(NOTHING, self.checks, {False: self.checks}, False))
        exits, summary = self._exits, self.summary
        summary.checks = _held([(each.checks, each.is_waived) for each in exits]) or summary.checks
        for outcome in (True, False):
            ways = [(each.checks_if[outcome], each.is_waived) for each in exits if outcome in each.checks_if]
            if held := _held(ways):
                summary.checks_if = {**summary.checks_if, outcome: held}
        confined = facts.only(summary.checks, CONFINING)
        results = [facts.apply(confined, each.value) if each.is_waived else each.value for each in exits]
        summary.result = join([summary.result, *results])

    def _parameter(self, param: Node) -> Value:
        default = self.sequence(param.kids)
        if param.text in ("self", "cls") and self.scope.owner:
            return Value(types=(self.scope.owner,))
        annotation = self.scope.annotations.get(param.text)
        typed = names.instance_of(self.flow, self.scope, annotation) if annotation else NOTHING
        return Value(straight_from("parameter", param), typed.name, refs=default.refs, types=typed.types)

    def evaluate(self, node: Node) -> Value:
        node.value = value = _BY_KIND[node.kind](self, node)
        return value

    def sequence(self, nodes: Sequence[Node]) -> Value:
        value = NOTHING
        for node in nodes:
            node.value = value = _BY_KIND[node.kind](self, node)
        return value

    def on_block(self, node: Node) -> Value:
        return self.sequence(node.kids)

    on_pair = on_spread = on_handler = on_block

    def on_str(self, node: Node) -> Value:
        return Value(NO_LABELS, "", node.text, True, node)

    on_const = on_str

    def on_import(self, node: Node) -> Value:
        return names.imported(self.flow, node, node.text)

    def on_star(self, node: Node) -> Value:
        self.flow.stars[self.scope] += self.sequence(node.kids).refs
        return NOTHING

    def on_name(self, node: Node) -> Value:
        return self._read(node, self.scope.variables.get(node.text) or names.look_up(self.flow, self.scope, node.text))

    def on_attr(self, node: Node) -> Value:
        return self._read(node, names.attribute(self.flow, node, self.evaluate(node.kids[0]), node.text))

    def _read(self, node: Node, value: Value) -> Value:
        if value.name in names.SOURCES:
            value = Value(straight_from(names.SOURCES[value.name], node), value.name)
        if not self.checks or not (value.labels or value.inner):
            return value
        return facts.apply(self.checks, value, node.text if node.kind == "name" else "")

    def on_index(self, node: Node) -> Value:
        owner, key = self.evaluate(node.kids[0]), self.evaluate(node.kids[1])
        if names.SOURCES.get(owner.name) == "environment":
            return library.environment(node, key)
        if node.kids[1].text == "slice":
            return owner.cleaned(frozenset({"secret", "size"})).unfixed()
        if owner.name == strings.SEGMENTS and node.kids[1].kind == "op":
            return owner.element().cleaned(frozenset({"path"}))
        if key.constant in owner.fields:
            return owner.fields[key.constant or ""]
        if node.kids[0].text[:1].isupper() and node.kids[0].text[1:2].islower() and node.file.kind != "script":
            return owner  # a generic class, as in `Agent[Context]`
        if owner.name in ("globals()", "locals()") or (owner.node and owner.node.kind == "import") or owner.types:
            return names.by_reflection(self.flow, node, owner, key)
        if key.constant and key.constant.isdecimal() and len(key.constant) < 3 and int(key.constant) < len(owner.items):
            return owner.items[int(key.constant)]
        return owner if owner.refs or (owner.name and not owner.all_labels) else owner.element()

    def on_concat(self, node: Node) -> Value:
        return strings.concatenated(node, [self.evaluate(kid) for kid in node.kids])

    def on_list(self, node: Node) -> Value:
        items: list[Value] = []
        for kid in node.kids:
            value = self.evaluate(kid)
            items += (value.items or [value.element()]) if kid.kind == "spread" else [strings.after(items, value)]
        return Value(node=node).holding({}, items)

    def on_dict(self, node: Node) -> Value:
        result, fields = Value(node=node), dict[str, Value]()
        for kid in node.kids:
            value = self.evaluate(kid)
            if kid.kind == "pair":
                fields[kid.text] = either(fields.get(kid.text, NOTHING), value) if not kid.text else value
            else:
                fields.update(value.fields)
                result = result.labelled(value.labels)
        return result.holding(fields, ())

    def on_op(self, node: Node) -> Value:
        values = [self.evaluate(kid) for kid in node.kids]
        match node.text:
            case "or":
                return join(values).unfixed()
            case "not" if values[0].constant in ("true", "false"):
                return replace(values[0], text="true" if values[0].text == "false" else "false")
            case "and":
                return values[-1].unfixed()
            case "%" if values[0].text and "%" in values[0].text:
                return strings.formatted(node, values[0], values[1].items or [values[1]], dict(values[1].fields))
            case "/":
                return replace(strings.path(node, [values[0], values[1]]), name=values[0].name)
            case operator if operator in _ARITHMETIC:
                # In LangChain, `prompt | llm` is a model.
                return Value(derived(values, _SECRET), "|".join(value.name for value in values if value.name)[-200:])
        return UNKNOWN

    def on_call(self, node: Node) -> Value:
        self.sequence(node.kids)
        return calls.result_of(self, node)

    def on_assign(self, node: Node) -> Value:
        target, source = node.kids
        value = self.evaluate(source)
        is_blank = source.kind == "str" and not source.text.strip("*")
        is_plain = source.kind in ("call", "str") and not (is_blank or value.types or value.fields)
        if is_plain and is_secret_name(node.text):
            value = value.labelled(straight_from("secret", target))
        for each in target.kids[:1] if target.kind == "list" else [target]:
            if each.kind == "name":
                self._remember(each.text, source)
        for each in target.kids if target.kind == "dict" else ():
            if each.kind == "pair" and IDIOMS["checks"]["verdict_fields"].get(each.text):
                self.assigned[each.kids[0].text] = source
        self.store(target, value)
        return value

    def _remember(self, name: str, source: Node) -> None:
        self.assigned[name] = source
        self.iterated.pop(name, None)
        if source.kind == "const":
            key = name, source.text == "true"
            self.when_set[key] = facts.common(self.when_set.get(key, self.checks), self.checks)
        if self.checks:
            self.checks = facts.without_variable(self.checks, name)

    def store(self, target: Node, value: Value) -> None:
        match target.kind:
            case "name":
                outer = names.holder(self.scope, target.text)
                # A variable that starts empty outside a function is there to be filled by it.
                if outer and outer is not self.scope and outer.variables[target.text].text in ("none", ""):
                    outer.variables[target.text] = either(outer.variables[target.text], value)
                self.scope.variables[target.text] = value
            case "list":
                for at, kid in enumerate(target.kids):
                    rest = Value(value.labels, value.name).holding({}, value.items[at:])
                    known = value.items[at] if at < len(value.items) else value.element()
                    self.store(kid, rest if kid.kind == "spread" else known)
            case "dict":
                for kid in target.kids:
                    self.store(kid, names.attribute(self.flow, kid, value, kid.text) if kid.kind == "pair" else value)
            case "pair" | "spread" if target.kids:
                self.store(target.kids[0], value)
            case "attr" | "index":
                self.sequence(target.kids[::-1])
                self.store_part(target, value)

    def on_function(self, node: Node) -> Value:
        scope = node.defines
        assert scope
        self.sequence(scope.decorators + scope.bases)
        value = Value(refs=(scope,), node=node)
        for decorator in scope.decorators:
            calls.register(self.flow, decorator, value)
        if node.text and not (node.parent and node.parent.kind == "pair"):
            self.scope.variables[node.text] = value
        if self.checks:
            self.flow.checks_at_definition[scope] = self.checks
        if scope.kind == "class":
            for base in self.flow.ancestry(scope)[1:]:
                self.flow.subclasses[base].append(scope)
            self.flow.summary(scope)
        return value

    on_class = on_function

    def on_return(self, node: Node) -> Value:
        value = self.sequence(node.kids)
        if node.text == "yield":
            self.summary.result = either(self.summary.result, value)
            return NOTHING
        verdict = _verdict_in(node.kids[0]) if node.kids else None
        text = verdict.value.text if verdict else "none"
        is_known = not verdict or verdict.value.is_fixed or verdict.kind == "concat"
        outcomes = [text not in ("false", "none", "")] if is_known else [True, False]
        checks_if = {
            each: facts.both(self.checks, checks.proven(self, verdict, each) if verdict else {}) for each in outcomes
        }
        self._exits.append(_Exit(value, self.checks, checks_if, self._is_waived))
        self.has_left = True
        return NOTHING

    def on_raise(self, node: Node) -> Value:
        self.sequence(node.kids)
        self.has_left = True
        return NOTHING

    def on_break(self, node: Node) -> Value:
        if self._jumps is not None:
            self._jumps.append(_Ending(dict(self.scope.variables), self.checks, False))
        return self.on_raise(node)

    on_continue = on_break

    def on_if(self, node: Node) -> Value:
        endings, values, had_left, was_waived = [], [], self.has_left, self._is_waived
        is_rest_waived = False
        for branch in node.kids:
            test, *body = branch.kids
            self.evaluate(test)
            is_setting = checks.is_a_setting(test)
            default = checks.by_default(self, test) if is_setting else None
            is_opted_into = is_setting and default is not True
            variables, before, known = self.scope.variables, self.checks, len(self._exits)
            self.scope.variables, self.has_left = dict(variables), False
            self.checks = entered = facts.both(before, checks.proven(self, test, True))
            self._is_waived = was_waived or is_opted_into
            values.append(self.sequence(body))
            has_checked = _checks_a_place(entered, self.checks)
            if has_checked:
                self._exits[known:] = [replace(each, is_waived=was_waived) for each in self._exits[known:]]
            is_waived = (is_rest_waived or is_opted_into) and not has_checked
            endings.append(_Ending(self.scope.variables, self.checks, self.has_left, is_waived))
            is_rest_waived |= is_setting and default is not False and has_checked
            self.scope.variables, self.checks = variables, facts.both(before, checks.proven(self, test, False))
        if not node.kids or node.kids[-1].kids[0].value.constant != "true":
            endings.append(_Ending(self.scope.variables, self.checks, False, is_rest_waived))
        self._merge(endings)
        self.has_left, self._is_waived = self.has_left or had_left, was_waived
        value = join(values).unfixed()
        # Whoever writes `"***" if ... else value` picks out the secrets.
        is_masked = any(each.constant and matches("flow.mask", each.constant[:40]) for each in values)
        return value.cleaned(_SECRET) if is_masked else value

    def _merge(self, endings: list[_Ending]) -> None:
        first, *others = [ending for ending in endings if not ending.has_left] or endings
        self.spend(len(endings) * (len(first.variables) + len(first.checks)))
        variables = dict(first.variables)
        self.checks = _held([(each.checks, each.is_waived) for each in (first, *others)])
        for ending in others:
            for name, value in ending.variables.items():
                if variables.get(name) is not value:
                    variables[name] = either(variables.get(name, NOTHING), value)
        for ending in endings:
            # A function defined in a branch that has left still reads that branch's variables.
            variables = ending.variables | variables if ending.has_left else variables
        self.scope.variables, self.has_left = variables, first.has_left

    def on_for(self, node: Node) -> Value:
        target, iterable, *body = node.kids
        element = self.evaluate(iterable).element()
        if target.kind == "name":
            self.iterated[target.text] = iterable
        value = self._loop(body, lambda: self.store(target, element))
        return Value(node=node).holding({}, [value.unfixed()]) if node.text == "each" else NOTHING

    def on_while(self, node: Node) -> Value:
        self._loop(node.kids, lambda: None)
        return NOTHING

    def _loop(self, body: Sequence[Node], start: Callable[[], None]) -> Value:
        """Interprets a loop's body. The outermost loop runs twice if the first round changed a variable."""
        outer_jumps, had_left, value = self._jumps, self.has_left, NOTHING
        for _ in range(2 if outer_jumps is None else 1):
            jumps: list[_Ending] = []
            self._jumps = jumps
            before = _Ending(dict(self.scope.variables), self.checks, False)
            start()
            value = self.sequence(body)
            checked = reduce(facts.common, [each.checks for each in jumps], self.checks)
            self._merge([before, _Ending(self.scope.variables, self.checks, False), *jumps])
            if all(self.scope.variables[name].all_labels == old.all_labels for name, old in before.variables.items()):
                break
        # `for name in names: check(name)` holds for all of them afterwards.
        self._jumps, self.has_left, self.checks = outer_jumps, had_left, checked
        return value

    def on_try(self, node: Node) -> Value:
        body, *clauses = node.kids
        before, had_left = self.checks, self.has_left
        self.evaluate(body)
        tried = _Ending(self.scope.variables, self.checks, self.has_left)
        endings = [tried]
        for handler in (clause for clause in clauses if clause.kind == "handler"):
            self.scope.variables, self.has_left = tried.variables | {handler.name: NOTHING}, False
            # A host that is no IP address fails to parse as one, and the handler lets it pass on purpose.
            self.checks = facts.both(before, checks.by_failing(body))
            self.evaluate(handler)
            endings.append(_Ending(self.scope.variables, self.checks, self.has_left))
        self._merge(endings)
        self.sequence([clause for clause in clauses if clause.kind != "handler"])
        self.has_left |= had_left
        return NOTHING


def _verdict_in(result: Node) -> Node:
    """The part of a result that says yes or no: itself, the first of a tuple, or a field such as `valid`."""
    if result.kind == "list" and result.kids:
        return result.kids[0]
    fields = result.kids if result.kind in ("dict", "call") else ()
    flags = (each for each in fields if each.kind == "pair" and IDIOMS["checks"]["verdict_fields"].get(each.text))
    return next((each.kids[0] for each in flags), result)


_BY_KIND: dict[str, Callable[[Interpreter, Node], Value]] = {
    name.removeprefix("on_"): method for name, method in vars(Interpreter).items() if name.startswith("on_")
}


def interpret(flow: Flow, scope: Scope, summary: FunctionSummary) -> None:
    Interpreter(flow, scope, summary).run()
