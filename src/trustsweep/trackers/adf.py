"""Markdown as the Atlassian Document Format, which is all that Jira Cloud takes."""

from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

Node = dict[str, Any]

_CONTAINERS = {"bullet_list": "bulletList", "ordered_list": "orderedList", "list_item": "listItem"}


def document(nodes: list[Node]) -> Node:
    return {"type": "doc", "version": 1, "content": nodes}


def paragraph(text: str) -> Node:
    return {"type": "paragraph", "content": list(_text(text, []))}


def from_markdown(text: str) -> list[Node]:
    return list(_blocks(SyntaxTreeNode(MarkdownIt("commonmark", {"html": False}).parse(text))))


def plain(node: Node) -> str:
    return str(node.get("text", "")) + "".join(map(plain, node.get("content") or ()))


def _blocks(parent: SyntaxTreeNode) -> Iterator[Node]:
    for node in parent.children:
        if node.type in _CONTAINERS:
            yield {"type": _CONTAINERS[node.type], "content": list(_blocks(node)) or [paragraph("")]}
        elif node.type in ("fence", "code_block"):
            yield {"type": "codeBlock", "content": list(_text(node.content.rstrip("\n"), []))}
        elif node.type == "heading":
            yield {"type": "heading", "attrs": {"level": int(node.tag[1])}, "content": list(_spans(node, []))}
        elif node.type == "paragraph":
            yield {"type": "paragraph", "content": list(_spans(node, []))}
        else:
            yield from _blocks(node)


def _spans(parent: SyntaxTreeNode, marks: list[Node]) -> Iterator[Node]:
    for node in parent.children:
        match node.type:
            case "text":
                yield from _text(node.content, marks)
            case "code_inline":
                yield from _text(node.content, [{"type": "code"}])  # which Jira combines with no other style
            case "softbreak" | "hardbreak":
                yield from _text(" ", marks)
            case "strong" | "em":
                yield from _spans(node, [*marks, {"type": node.type}])
            case "link":
                yield from _spans(node, [*marks, {"type": "link", "attrs": {"href": node.attrs["href"]}}])
            case _:
                yield from _spans(node, marks)


def _text(text: str, marks: list[Node]) -> Iterator[Node]:
    # An empty text node makes the whole document invalid.
    if text:
        yield {"type": "text", "text": text, **({"marks": marks} if marks else {})}
