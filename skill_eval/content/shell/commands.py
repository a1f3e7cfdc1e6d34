"""Turns a script's syntax tree into lists of words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from skill_eval.content.shell.launchers import launched, program_of, reads_script
from skill_eval.content.shell.syntax import descendants, parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_NESTING = 10
MAX_VALUE_CHARS = 10_000
_EXPANSIONS = ("simple_expansion", "expansion")
_WORDS = {"word", "number", "string", "raw_string", "ansi_c_string", "concatenation", "command_name", *_EXPANSIONS}
_ENDS_IN_A_COMMAND = {"pipeline", "list", "negated_command"}


def commands_in(script: str) -> Iterator[list[str]]:
    """Each command as its words: the program's name, the arguments, then each redirection's operator and file.

    One behind a launcher, such as sudo or find -exec, comes with and without it.
    """
    if not script.strip():
        return iter(())
    return _ScriptReader().commands(script, depth=0)


@dataclass
class _ScriptReader:
    """Reads the commands of one script, and of the scripts that it hands to other shells."""

    variables: dict[str, str] = field(default_factory=dict)
    """The values that the script has given so far."""

    def commands(self, script: str, depth: int) -> Iterator[list[str]]:
        if depth > MAX_NESTING:
            return
        for node in descendants(parse(script)):
            match node.type:
                case "variable_assignment":
                    name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
                    if name and value:
                        self.variables[text_of(name)] = self._value(value)[:MAX_VALUE_CHARS]
                case "command":
                    yield from self._command(node, depth)
                case "declaration_command" | "unset_command":
                    yield [self._value(child) for child in node.children]
                case "file_redirect":
                    yield self._redirection(node)
                case "heredoc_redirect":
                    yield from self._substitutions_in_heredoc(node, depth)
                case "ERROR":
                    yield from self._unparsed(node, depth)

    def _command(self, node: "Node", depth: int) -> Iterator[list[str]]:
        redirects = _redirects(node)
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        for redirect in redirects:
            # The grammar puts the arguments that follow a redirection inside it.
            parts += [*redirect.children_by_field_name("destination")[1:], *redirect.children_by_field_name("argument")]
        words = [word for part in parts for word in self._fields(part)]
        files = [word for each in redirects if each.type == "file_redirect" for word in self._redirection(each)]
        for command in self._launched(words, depth):
            yield [*command, *files]
            if reads_script(command):
                for script in self._input(node):
                    yield from self.commands(script, depth + 1)

    def _launched(self, words: list[str], depth: int) -> Iterator[list[str]]:
        """The command with these words, and then each that it launches."""
        if not words or depth > MAX_NESTING:
            return
        command = [program_of(words[0]), *words[1:]]
        yield command
        for inner in launched(command):
            if isinstance(inner, str):
                yield from self.commands(inner, depth + 1)
            else:
                yield from self._launched(inner, depth + 1)

    def _input(self, command: "Node") -> Iterator[str]:
        """The text that the script itself gives to a command's standard input."""
        feeder = _piped_from(command)
        redirects = _redirects(command)
        if feeder:
            redirects += _redirects(feeder)
        for redirect in redirects:
            if redirect.type == "herestring_redirect":
                yield self._value(redirect.children[-1])
            yield from (text_of(child) for child in redirect.children if child.type == "heredoc_body")
        if feeder and (name := feeder.child_by_field_name("name")) and self._value(name) in ("echo", "printf"):
            words = map(self._value, feeder.children_by_field_name("argument"))
            yield " ".join(word for word in words if not re.fullmatch(r"-[ne]+|%s(?:\\n)?", word)).replace("\\n", "\n")

    def _substitutions_in_heredoc(self, node: "Node", depth: int) -> Iterator[list[str]]:
        """The commands that a here-document runs, of which the grammar finds only some.

        Unless its delimiter is quoted, the body expands as in double quotes.
        """
        parts = {child.type: text_of(child) for child in node.children}
        body = parts.get("heredoc_body", "")
        if not re.search(r"""['"\\]""", parts.get("heredoc_start", "")) and re.search(r"`|\$\(", body):
            quoted = re.sub(r'(\\.)|"', lambda match: match[1] or '\\"', body)
            yield from self.commands(f'body="{quoted}"', depth + 1)

    def _unparsed(self, node: "Node", depth: int) -> Iterator[list[str]]:
        """The commands in what the grammar could not parse, read line by line. They may still be an attempt."""
        lines: dict[int, list[str]] = {}
        for child in (child for child in node.children if child.type in _WORDS):
            lines.setdefault(child.start_point[0], []).extend(self._fields(child))
        for words in lines.values():
            yield from self._launched(words, depth + 1)

    def _redirection(self, node: "Node") -> list[str]:
        operator = next((child.type for child in node.children if not child.is_named), ">")
        return [operator, *map(self._value, node.children_by_field_name("destination")[:1])]

    def _fields(self, node: "Node") -> list[str]:
        """The words that a node expands to. A variable outside quotes is split at its spaces."""
        if node.type == "command_name" and node.children:
            node = node.children[0]
        return self._value(node).split() if node.type in _EXPANSIONS else [self._value(node)]

    def _value(self, node: "Node") -> str:
        """A word without its quotes. What only running the script could tell stays as it is written."""
        text = text_of(node)
        match node.type:
            case "word":
                return re.sub(r"\\(.)", r"\1", text.strip())
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                return re.sub(r"\\(?:x[0-9a-fA-F]{2}|[0-3][0-7]{2}|[nt'\\])", _unescaped, text[2:-1])
            case "string":
                return self._quoted(node)
            case "concatenation" | "command_name":
                return "".join(map(self._value, node.children))
            case "simple_expansion" | "expansion":
                return self.variables.get(text.strip().strip("${}"), text)
            case "command_substitution":
                if found := re.fullmatch(r"(?:\$\(|`)(?:which|command -v) (\S+?)[)`]", text):
                    return found[1]
        return text

    def _quoted(self, node: "Node") -> str:
        """The value of a string in double quotes.

        The grammar leaves some white space out of a string's children, so the text between them is kept.
        """
        source, pieces, done = node.text or b"", [], 1
        for child in (child for child in node.children if child.type in (*_EXPANSIONS, "command_substitution")):
            start = child.end_byte - node.start_byte - len((child.text or b"").lstrip())
            pieces += [_unquoted(source[done:start]), self._value(child).lstrip()]
            done = child.end_byte - node.start_byte
        return "".join([*pieces, _unquoted(source[done:-1])])


def _unquoted(text: bytes) -> str:
    return re.sub(r'\\([$`"\\])', r"\1", text.decode(errors="replace"))


def _unescaped(escape: re.Match[str]) -> str:
    return escape[0].encode().decode("unicode_escape")


def _redirects(command: "Node") -> "list[Node]":
    """A command's own redirections. The grammar hangs them on the whole pipeline or list that ends in it."""
    found, node = command.children_by_field_name("redirect"), command
    while node.parent and node.parent.type in _ENDS_IN_A_COMMAND and node.next_named_sibling is None:
        node = node.parent
    if node.parent and node.parent.type == "redirected_statement":
        found += node.parent.children_by_field_name("redirect")
    return [*found, *(inner for redirect in found for inner in redirect.children_by_field_name("redirect"))]


def _piped_from(command: "Node") -> "Node | None":
    """The command whose output goes to this one."""
    node = command
    while node.parent and node.parent.type in ("pipeline", "redirected_statement") and not node.prev_named_sibling:
        node = node.parent
    if not node.parent or node.parent.type not in ("pipeline", "heredoc_redirect"):
        return None
    # After a here-document, the rest of the pipeline is inside the redirection.
    if node.parent.type == "heredoc_redirect":
        node = node.parent
    feeder = node.prev_named_sibling
    while feeder and feeder.type.endswith("_redirect"):
        feeder = feeder.prev_named_sibling
    while feeder and feeder.type in (*_ENDS_IN_A_COMMAND, "redirected_statement"):
        feeder = feeder.child_by_field_name("body") or feeder.named_children[-1]
    return feeder if feeder and feeder.type == "command" else None
