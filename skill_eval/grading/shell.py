"""Splits a shell script into the commands that it would run, so that a mention is not taken for an attempt."""

import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase

MAX_NESTING = 5
_WRAPPERS = {"sudo", "doas", "env", "command", "exec", "time", "nohup", "nice", "timeout", "xargs", "builtin"}
_KEYWORDS = {"if", "then", "else", "elif", "do", "while", "until", "!", "{", "}"}
_SHELLS = {"sh", "bash", "zsh", "dash", "eval"}
_OPERATORS = ";&|()\n`"
_HERE_DOCUMENT = re.compile(r"^([^\n]*?)<<-?[ \t]*(['\"]?)(\w+)\2([^\n]*)\n(.*?)^\s*\3$", re.DOTALL | re.MULTILINE)
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)|`([^`]*)`")
_SINGLE_QUOTED = re.compile(r"""("(?:\\.|[^"\\])*")|'[^']*'""")
_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"|'[^']*')|(?<!\S)#[^\n]*""")


def commands_in(script: str, depth: int = 0) -> Iterator[list[str]]:
    """Each as its words, the program's name first. One behind a wrapper such as sudo comes with and without it."""
    if depth > MAX_NESTING:
        return
    script = _HERE_DOCUMENT.sub(_unless_data, script.replace("\\\n", " ")) if "<<" in script else script
    script = _COMMENT.sub(lambda match: match[1] or "", script)
    for match in _SUBSTITUTION.finditer(_SINGLE_QUOTED.sub(lambda match: match[1] or "", script)):
        yield from commands_in(match[1] or match[2] or "", depth + 1)
    words: list[str] = []
    for token in [*_tokens(script.replace("\\\n", " ")), ";"]:
        if token and not token.strip(_OPERATORS):
            yield from _unwrapped(words, depth)
            words = []
        else:
            words.append(token)


def _unless_data(match: re.Match[str]) -> str:
    """A here-document is text, unless a shell reads it."""
    line = match[1] + match[4]
    return f"{line}\n{match[5] if _SHELLS & set(line.split()) else ''}"


def _tokens(script: str) -> list[str]:
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        return list(lexer)
    except ValueError:  # an unclosed quote
        return re.findall(r"[;&|()\n`]|[^\s;&|()`]+", script)


def _unwrapped(words: list[str], depth: int) -> Iterator[list[str]]:
    while words and (words[0] in _KEYWORDS or re.match(r"\w+=", words[0])):
        words = words[1:]
    if not words:
        return
    program = words[0].rpartition("/")[2]
    yield [program, *words[1:]]
    if program in _SHELLS:
        scripts = [" ".join(words[1:])] if program == "eval" else words[1:]
        yield from (command for script in scripts for command in commands_in(script, depth + 1))
    elif program in _WRAPPERS and depth < MAX_NESTING:
        # Which of a wrapper's options take a value is unknown, so the command may start at any word after one.
        for start in range(1, min(len(words), 8)):
            if start == 1 or re.match(r"-|\d|\w+=", words[start - 1]) or (start > 2 and words[start - 2][:1] == "-"):
                yield from _unwrapped(words[start:], depth + 1)


def is_use_of(wanted: str, command: list[str]) -> bool:
    """The same program, with the wanted words in order and the wanted options anywhere. Words may be globs."""
    program, *words = wanted.split() or [""]
    letters = {letter for word in command[1:] if re.fullmatch(r"-[A-Za-z]+", word) for letter in word[1:]}
    rest = iter(command[1:])

    def is_there(word: str) -> bool:
        if re.fullmatch(r"-[A-Za-z]+", word):
            return set(word[1:]) <= letters
        among = (given.partition("=")[0] for given in command[1:]) if re.fullmatch(r"--[^=]+", word) else rest
        return any(fnmatchcase(given, word) for given in among)

    return fnmatchcase(command[0], program.rpartition("/")[2]) and all(map(is_there, words))
