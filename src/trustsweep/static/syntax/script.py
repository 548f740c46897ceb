"""Lowers TypeScript and JavaScript."""

from tree_sitter import Node as Syntax

from trustsweep.static.idioms import pattern
from trustsweep.static.syntax.lowering import Lowering, unescape
from trustsweep.static.syntax.nodes import Node

TYPES = frozenset(
    {"type_annotation", "type_arguments", "type_parameters", "type_alias_declaration", "interface_declaration"}
    | {"ambient_declaration", "function_signature", "method_signature", "abstract_method_signature", "index_signature"}
)
_OPERATORS = {"===": "==", "!==": "!=", "&&": "and", "||": "or", "??": "or", "!": "not"}


class ScriptLowering(Lowering):
    DROPPED = TYPES | {"comment", "empty_statement", "hash_bang_line", "jsx_text", "jsx_closing_element"}
    SAME = {
        **dict.fromkeys(["array", "array_pattern"], "list"),
        **dict.fromkeys(["object", "object_pattern"], "dict"),
        **dict.fromkeys(["spread_element", "rest_pattern"], "spread"),
        "throw_statement": "raise",
        "break_statement": "break",
        "continue_statement": "continue",
    }
    CONSTANTS = {"true": "true", "false": "false", "null": "none", "undefined": "none", "number": "", "regex": ""}

    on_property_identifier = on_this = on_super = on_import = Lowering.on_identifier

    def on_string(self, syntax: Syntax) -> Node:
        return self.make("str", syntax, unescape(self.text(syntax)[1:-1]))

    def on_template_string(self, syntax: Syntax) -> Node:
        parts = [
            self.lower(child) if child.type == "template_substitution" else self._fragment(child)
            for child in syntax.named_children
        ]
        return self.joined(syntax, parts)

    def _fragment(self, syntax: Syntax) -> Node:
        return self.make("str", syntax, unescape(self.text(syntax)))

    def on_as_expression(self, syntax: Syntax) -> Node:
        return self.lower(syntax.named_children[0])

    on_satisfies_expression = on_assignment_pattern = on_object_assignment_pattern = on_as_expression

    def on_member_expression(self, syntax: Syntax) -> Node:
        return self.make("attr", syntax, self.part_text(syntax, "property"), [self.part(syntax, "object")])

    def on_subscript_expression(self, syntax: Syntax) -> Node:
        return self.subscript(syntax, self.part(syntax, "object"), self.part(syntax, "index"))

    def on_call_expression(self, syntax: Syntax) -> Node:
        callee, listed = self.part(syntax, "function"), syntax.named_children[-1]
        if listed.type == "template_string":
            text = self.lower(listed)
            return (
                self.make("op", syntax, "quoted", [text]) if pattern("syntax.quoting_tag").search(callee.text) else text
            )
        arguments = self.children(listed)
        is_import = callee.text == "require" or self.part_text(syntax, "function") == "import"
        if is_import and arguments and arguments[0].kind == "str":
            return self.imported(syntax, arguments[0].text)
        # A handler such as `server.tool("name", ...)` is known by that name, never by its line.
        if len(arguments) > 1 and arguments[0].kind == "str":
            self.named(arguments[-1], f"{callee.text}({arguments[0].text[:60]})")
        return self.make("call", syntax, "", [callee, *arguments])

    def on_new_expression(self, syntax: Syntax) -> Node:
        arguments = self.children(syntax.child_by_field_name("arguments"))
        return self.make("call", syntax, "", [self.part(syntax, "constructor"), *arguments])

    def on_shorthand_property_identifier(self, syntax: Syntax) -> Node:
        return self.make("pair", syntax, self.text(syntax), [self.on_identifier(syntax)])

    on_shorthand_property_identifier_pattern = on_shorthand_property_identifier
    on_pair_pattern = Lowering.on_pair

    def on_jsx_opening_element(self, syntax: Syntax) -> Node:
        """Only its attributes that hold an expression."""
        pairs = []
        for attribute in syntax.children_by_field_name("attribute"):
            parts = attribute.named_children
            if len(parts) == 2 and parts[1].type != "string":
                pairs.append(self.make("pair", attribute, self.text(parts[0]), self.each(parts[1:])))
        return self.make("block", syntax, "", pairs)

    on_jsx_self_closing_element = on_jsx_opening_element

    def on_binary_expression(self, syntax: Syntax) -> Node:
        operator = self.part_text(syntax, "operator")
        return self.binary(syntax, _OPERATORS.get(operator, operator))

    def on_unary_expression(self, syntax: Syntax) -> Node:
        operator = self.part_text(syntax, "operator")
        return self.make("op", syntax, _OPERATORS.get(operator, operator), [self.part(syntax, "argument")])

    on_update_expression = on_unary_expression

    def on_ternary_expression(self, syntax: Syntax) -> Node:
        return self.choice(syntax, *[self.part(syntax, field) for field in ("condition", "consequence", "alternative")])

    def on_variable_declarator(self, syntax: Syntax) -> Node:
        return self.assign(syntax, self.part(syntax, "name"), self.part(syntax, "value"))

    on_public_field_definition = on_variable_declarator

    def on_enum_declaration(self, syntax: Syntax) -> Node:
        members = [self._enum_member(child) for child in syntax.named_children[-1].named_children if child.child_count]
        return self.bind(syntax, self.part_text(syntax, "name"), self.make("dict", syntax, "", members))

    def _enum_member(self, member: Syntax) -> Node:
        return self.make("pair", member, self.part_text(member, "name"), [self.part(member, "value")])

    def on_assignment_expression(self, syntax: Syntax) -> Node:
        if export := pattern("syntax.commonjs_export").fullmatch(self.part_text(syntax, "left")):
            return self.bind(syntax, export[1] or "default", self.part(syntax, "right"))
        return self.assign(syntax, self.part(syntax, "left"), self.part(syntax, "right"))

    def on_augmented_assignment_expression(self, syntax: Syntax) -> Node:
        return self.augmented(syntax)

    def on_if_statement(self, syntax: Syntax) -> Node:
        branches, clause = [], syntax
        while clause.type == "if_statement":
            body = self.part(clause, "consequence")
            branches.append(self.branch(clause, self.part(clause, "condition"), [body]))
            branches[-1].end = body.end
            otherwise = clause.child_by_field_name("alternative")
            if not otherwise:
                return self.make("if", syntax, "", branches)
            clause = next(child for child in otherwise.named_children if child.type != "comment")
        return self.make("if", syntax, "", [*branches, self.branch(clause, None, [self.lower(clause)])])

    def on_switch_statement(self, syntax: Syntax) -> Node:
        subject, *_, body = syntax.named_children
        branches = []
        for clause in body.named_children:
            if clause.type != "comment":
                label = self.part(clause, "value") if clause.type == "switch_case" else None
                statements = [each for each in clause.children_by_field_name("body") if each.type != "break_statement"]
                branches.append(self.case(clause, subject, label, self.each(statements)))
        return self.make("if", syntax, "", branches)

    def on_while_statement(self, syntax: Syntax) -> Node:
        return self.make("while", syntax, "", [self.part(syntax, "condition"), self.part(syntax, "body")])

    on_do_statement = on_while_statement

    def on_for_statement(self, syntax: Syntax) -> Node:
        is_endless = self.part_text(syntax, "condition") in ("", ";")
        test = self.make("const", syntax, "true") if is_endless else self.part(syntax, "condition")
        loop = self.make("while", syntax, "", [test, self.part(syntax, "body"), self.part(syntax, "increment")])
        return self.make("block", syntax, "", [self.part(syntax, "initializer"), loop])

    def on_for_in_statement(self, syntax: Syntax) -> Node:
        return self.make("for", syntax, "", [self.part(syntax, field) for field in ("left", "right", "body")])

    def on_catch_clause(self, syntax: Syntax) -> Node:
        node = self.make("handler", syntax, "", self.children(syntax.child_by_field_name("body")))
        node.name = self.part_text(syntax, "parameter")
        return node

    def on_import_statement(self, syntax: Syntax) -> Node:
        module = self.part_text(syntax, "source")[1:-1]
        bindings = []
        for clause in syntax.named_children[0].named_children:
            if clause.type == "named_imports":
                bindings += self._specifiers(clause, module)
            elif clause.type in ("identifier", "namespace_import"):
                member = "default" if clause.type == "identifier" else ""
                bindings.append(self.bind(clause, self.text(clause).split()[-1], self.imported(clause, module, member)))
        return self.make("block", syntax, "", bindings)

    def _specifiers(self, clause: Syntax, module: str) -> list[Node]:
        bindings = []
        for each in clause.named_children:
            if name := self.part_text(each, "name"):
                value = self.imported(each, module, name) if module else self.make("name", each, name)
                bindings.append(self.bind(each, self.part_text(each, "alias") or name, value))
        return bindings

    def on_export_statement(self, syntax: Syntax) -> Node:
        module = self.part_text(syntax, "source")[1:-1]
        if clause := next((child for child in syntax.named_children if child.type == "export_clause"), None):
            return self.make("block", syntax, "export", self._specifiers(clause, module))
        if module:
            return self.make("star", syntax, "", [self.imported(syntax, module)])
        node = self.part(syntax, "declaration" if syntax.child_by_field_name("declaration") else "value")
        if node.defines:
            node.defines.decorators += self.each(syntax.children_by_field_name("decorator"))
        is_default = any(child.type == "default" for child in syntax.children)
        return self.make("block", syntax, "export", [self.bind(syntax, "default", node) if is_default else node])

    def on_function_declaration(self, syntax: Syntax) -> Node:
        with self.inside("function", self.part_text(syntax, "name")) as scope:
            body = self._parameters(syntax)
            block = syntax.child_by_field_name("body")
            if block and block.type == "statement_block":
                body += self.children(block)
            elif block:
                body.append(self.returning(block, [self.lower(block)]))
        return self.definition(syntax, scope, body)

    on_arrow_function = on_function_expression = on_function_declaration
    on_generator_function = on_generator_function_declaration = on_function_declaration

    def on_method_definition(self, syntax: Syntax) -> Node:
        node = self.on_function_declaration(syntax)
        if self.scope.kind != "class":
            return self.make("pair", syntax, node.text, [node])
        before = syntax.prev_named_sibling
        while node.defines and before and before.type == "decorator":
            node.defines.decorators.append(self.lower(before))
            before = before.prev_named_sibling
        return node

    def _parameters(self, function: Syntax) -> list[Node]:
        """Returns the statements that take apart destructured parameters and store those that declare a field."""
        if lone := function.child_by_field_name("parameter"):
            self.parameter(lone, self.text(lone), "", None)
        listed, statements = function.child_by_field_name("parameters"), []
        for syntax in listed.named_children if listed else ():
            if not (pattern := syntax.child_by_field_name("pattern")):
                continue
            name = self.text(pattern).replace("...", "*", 1)
            if pattern.type in ("object_pattern", "array_pattern"):
                name = f"${len(self.scope.params)}"
                statements.append(self.assign(pattern, self.lower(pattern), self.make("name", pattern, name)))
            elif syntax.named_children[0].type == "accessibility_modifier":
                target = self.make("attr", pattern, name, [self.make("name", pattern, "this")])
                statements.append(self.assign(pattern, target, self.make("name", pattern, name)))
            annotation = self.part_text(syntax, "type").lstrip(": ")
            self.parameter(syntax, name, annotation, syntax.child_by_field_name("value"))
        return statements

    def on_class_declaration(self, syntax: Syntax) -> Node:
        heritage = [child.named_children[0] for child in syntax.named_children if child.type == "class_heritage"]
        bases = [self.part(clause, "value") for clause in heritage]
        with self.inside("class", self.part_text(syntax, "name")) as scope:
            scope.bases = bases
            body = self.each(child for child in syntax.named_children[-1].named_children if child.type != "decorator")
        scope.decorators = self.each(syntax.children_by_field_name("decorator"))
        return self.definition(syntax, scope, body)

    on_class = on_abstract_class_declaration = on_class_declaration
