"""Parses a script with tree-sitter-bash, and mends the places where that grammar differs from bash."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_REPAIRS = 20
_ONE_LINE = {"command", "file_redirect", "declaration_command", "unset_command"}
_TO_SEMICOLON = re.compile(rb"""(?:[^\n;'"]|'[^\n']*'|"[^\n"]*")*;[ \t]*(\S?)""")
Edit = tuple[int, int, bytes]
"""The bounds of some bytes, and what replaces them."""


@cache
def _language() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def parse(script: str) -> "Node":
    """The root of a script's syntax tree."""
    from tree_sitter import Parser

    script = script.replace("\r\n", "\n").replace("\\\n", "").replace("\0", "")
    # The grammar reads the space in `a` `b` as an empty substitution. Empty quotes keep the two apart.
    source = re.sub(r"(?<!`)`([ \t\n]+)`(?!`)", r"`''\1`", script).encode(errors="replace")
    parser = Parser(_language())
    root = parser.parse(source).root_node
    for _ in range(MAX_REPAIRS):
        if not (edits := sorted({edit for node in descendants(root) for edit in _repairs(node, source)})):
            break
        for start, end, replacement in reversed(edits):
            source = source[:start] + replacement + source[end:]
        root = parser.parse(source).root_node
    return root


def descendants(root: "Node") -> Iterator["Node"]:
    """The node and all below it, in the order of the text."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def text_of(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _repairs(node: "Node", source: bytes) -> Iterator[Edit]:
    """The edits to the source after which the grammar reads this node as bash does."""
    if node.type in _ONE_LINE:
        # After a long pipeline, or before a backslash, the next line is taken for further arguments.
        for left, right in pairwise(child for child in node.children if child.type != "comment"):
            if b"\n" in source[left.end_byte : right.start_byte + 1]:
                yield left.end_byte, left.end_byte, b";"
    if node.type == "word" and source[node.start_byte : node.start_byte + 2] == b"\n\\":
        yield node.start_byte + 1, node.start_byte + 1, b" "
    # After the start of a here-document, the grammar knows && but no semicolon.
    if node.type == "heredoc_start" and (line := _TO_SEMICOLON.match(source, node.start_byte)):
        semicolon = source.rindex(b";", node.start_byte, line.start(1))
        if b"&&" not in source[node.start_byte : semicolon]:
            yield semicolon, semicolon + 1, b" && " if line[1] else b""
