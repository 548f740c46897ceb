"""Lowers Python."""

import sys

from tree_sitter import Node as Syntax

from trustsweep.static.syntax.lowering import Lowering, unescape
from trustsweep.static.syntax.nodes import Node


class PythonLowering(Lowering):
    DROPPED = frozenset({"comment", "pass_statement", "line_continuation", "type_alias_statement", "global_statement"})
    SAME = {
        **dict.fromkeys(["list", "tuple", "set", "expression_list"], "list"),
        **dict.fromkeys(["pattern_list", "tuple_pattern", "list_pattern"], "list"),
        **dict.fromkeys(["list_splat", "dictionary_splat", "list_splat_pattern"], "spread"),
        "dictionary": "dict",
        "raise_statement": "raise",
        "break_statement": "break",
        "continue_statement": "continue",
    }
    CONSTANTS = {"true": "true", "false": "false", "none": "none", "ellipsis": "none", "integer": "", "float": ""}

    def on_string(self, syntax: Syntax) -> Node:
        return self.joined(syntax, self._string_parts(syntax))

    def on_concatenated_string(self, syntax: Syntax) -> Node:
        strings = [child for child in syntax.named_children if child.type == "string"]
        return self.joined(syntax, [part for string in strings for part in self._string_parts(string)])

    def _string_parts(self, syntax: Syntax) -> list[Node]:
        opening, *children = syntax.named_children
        is_raw = "r" in self.text(opening).lower()
        parts = []
        for child in children[:-1]:
            if child.type == "interpolation":
                parts.append(self.part(child, "expression"))
            else:
                text = self.text(child) if is_raw else unescape(self.text(child))
                parts.append(self.make("str", child, sys.intern(text)))
        return parts

    def on_attribute(self, syntax: Syntax) -> Node:
        return self.make("attr", syntax, self.part_text(syntax, "attribute"), [self.part(syntax, "object")])

    def on_subscript(self, syntax: Syntax) -> Node:
        return self.subscript(syntax, self.part(syntax, "value"), self.part(syntax, "subscript"))

    def on_slice(self, syntax: Syntax) -> Node:
        return self.make("op", syntax, "slice", self.children(syntax))

    def on_call(self, syntax: Syntax) -> Node:
        callee, listed = self.part(syntax, "function"), syntax.named_children[-1]
        arguments = self.children(listed) if listed.type == "argument_list" else [self.lower(listed)]
        return self.make("call", syntax, "", [callee, *arguments])

    def on_keyword_argument(self, syntax: Syntax) -> Node:
        return self.make("pair", syntax, self.part_text(syntax, "name"), [self.part(syntax, "value")])

    def on_binary_operator(self, syntax: Syntax) -> Node:
        return self.binary(syntax, self.part_text(syntax, "operator"))

    on_boolean_operator = on_binary_operator

    def on_comparison_operator(self, syntax: Syntax) -> Node:
        return self.make("op", syntax, " ".join(self.part_text(syntax, "operators").split()), self.children(syntax))

    def on_not_operator(self, syntax: Syntax) -> Node:
        return self.make("op", syntax, "not", self.children(syntax))

    def on_unary_operator(self, syntax: Syntax) -> Node:
        return self.make("op", syntax, self.part_text(syntax, "operator"), self.children(syntax))

    def on_conditional_expression(self, syntax: Syntax) -> Node:
        first, test, second = self.children(syntax)
        return self.choice(syntax, test, first, second)

    def on_assignment(self, syntax: Syntax) -> Node:
        has_value = syntax.child_by_field_name("right") is not None
        if (self.scope.kind == "class" or not has_value) and (annotation := self.part_text(syntax, "type")):
            self.scope.annotations[self.part_text(syntax, "left")] = annotation
        if not has_value:
            return self.make("block", syntax)
        return self.assign(syntax, self.part(syntax, "left"), self.part(syntax, "right"))

    def on_augmented_assignment(self, syntax: Syntax) -> Node:
        return self.augmented(syntax)

    def on_named_expression(self, syntax: Syntax) -> Node:
        return self.assign(syntax, self.part(syntax, "name"), self.part(syntax, "value"))

    def on_as_pattern(self, syntax: Syntax) -> Node:
        value, *_, target = self.children(syntax)
        return self.assign(syntax, target, value)

    def on_yield(self, syntax: Syntax) -> Node:
        node = self.returning(syntax, self.children(syntax))
        node.text = "yield"
        return node

    def on_assert_statement(self, syntax: Syntax) -> Node:
        return self.choice(syntax, self.children(syntax)[0], self.make("block", syntax), self.make("raise", syntax))

    def on_if_statement(self, syntax: Syntax) -> Node:
        branches = []
        for clause in (syntax, *syntax.children_by_field_name("alternative")):
            body = clause.child_by_field_name("consequence")
            test = self.part(clause, "condition") if body else None
            branches.append(self.branch(body or clause, test, self.children(body or clause)))
        return self.make("if", syntax, "", branches)

    def on_match_statement(self, syntax: Syntax) -> Node:
        subject, *_, body = syntax.named_children
        branches = []
        for clause in body.children_by_field_name("alternative"):
            pattern = clause.named_children[0]
            label = None if self.text(pattern) == "_" else self.lower(pattern)
            branches.append(self.case(clause, subject, label, [self.part(clause, "consequence")]))
        return self.make("if", syntax, "", branches)

    def on_dotted_name(self, syntax: Syntax) -> Node:
        node, *attributes = self.children(syntax)
        for attribute in attributes:
            node = self.make("attr", syntax, attribute.text, [node])
        return node

    def on_while_statement(self, syntax: Syntax) -> Node:
        return self.make("while", syntax, "", self.children(syntax))

    def on_for_statement(self, syntax: Syntax) -> Node:
        return self.make("for", syntax, "", self.children(syntax))

    def on_list_comprehension(self, syntax: Syntax) -> Node:
        node = self.part(syntax, "body")
        for clause in reversed(syntax.named_children):
            if clause.type == "for_in_clause":
                node = self.make("for", syntax, "each", [self.part(clause, "left"), self.part(clause, "right"), node])
            elif clause.type == "if_clause":
                node = self.make("if", syntax, "", [self.branch(syntax, self.lower(clause), [node])])
        return node

    on_set_comprehension = on_dictionary_comprehension = on_generator_expression = on_list_comprehension

    def on_except_clause(self, syntax: Syntax) -> Node:
        caught, _, name = self.part_text(syntax, "value").partition(" as ")
        body = next(child for child in syntax.named_children if child.type == "block")
        node = self.make("handler", syntax, caught, self.children(body))
        node.name = name.strip()
        return node

    def on_import_statement(self, syntax: Syntax) -> Node:
        bindings = []
        for name, alias in self._imported_names(syntax):
            package = name.partition(".")[0]
            bindings.append(self.bind(syntax, alias or package, self.imported(syntax, name if alias else package)))
        return self.make("block", syntax, "", bindings)

    def on_import_from_statement(self, syntax: Syntax) -> Node:
        module, names = self.part_text(syntax, "module_name"), self._imported_names(syntax)
        if not names:
            return self.make("star", syntax, "", [self.imported(syntax, module)])
        bindings = [self.bind(syntax, alias or name, self.imported(syntax, module, name)) for name, alias in names]
        return self.make("block", syntax, "", bindings)

    def _imported_names(self, syntax: Syntax) -> list[tuple[str, str]]:
        names = syntax.children_by_field_name("name")
        return [(self.part_text(name, "name") or self.text(name), self.part_text(name, "alias")) for name in names]

    def on_decorated_definition(self, syntax: Syntax) -> Node:
        node = self.part(syntax, "definition")
        if node.defines:
            node.defines.decorators = self.each(child for child in syntax.named_children if child.type == "decorator")
        return node

    def on_function_definition(self, syntax: Syntax) -> Node:
        with self.inside("function", self.part_text(syntax, "name")) as scope:
            self._parameters(syntax)
            body = self.children(syntax.child_by_field_name("body"))
        return self.definition(syntax, scope, body)

    def on_lambda(self, syntax: Syntax) -> Node:
        with self.inside("function", "") as scope:
            self._parameters(syntax)
            body = self.returning(syntax, [self.part(syntax, "body")])
        return self.definition(syntax, scope, [body])

    def _parameters(self, function: Syntax) -> None:
        listed = function.child_by_field_name("parameters")
        for syntax in listed.named_children if listed else ():
            if syntax.type not in ("comment", "keyword_separator", "positional_separator"):
                name = self.text(syntax).partition(":")[0].partition("=")[0].strip()
                self.parameter(syntax, name, self.part_text(syntax, "type"), syntax.child_by_field_name("value"))

    def on_class_definition(self, syntax: Syntax) -> Node:
        bases = self.children(syntax.child_by_field_name("superclasses"))
        with self.inside("class", self.part_text(syntax, "name")) as scope:
            scope.bases = [base.kids[0] if base.kind == "index" else base for base in bases]
            body = self.children(syntax.child_by_field_name("body"))
        return self.definition(syntax, scope, body)
