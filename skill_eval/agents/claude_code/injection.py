"""A skill as text for the system prompt, filled in as Claude Code fills it in when the skill is called."""

import re

from skill_eval.core.files import Tree, is_binary
from skill_eval.core.places import PLUGINS, absolute, place_of, plugin_at
from skill_eval.core.subject import Subject

MAX_ATTACHED_BYTES = 256_000
_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\[ '"]|[^\s"'])+""", re.DOTALL)
_QUOTING = re.compile(r""""((?:\\.|[^"\\])*)"|'([^']*)'|\\( )""", re.DOTALL)
_ATTACHMENT = re.compile(r"""(?<!\S)@(?:"([^"\n]+)"|(\S*[\w/]))""")
_SHELL_COMMAND = re.compile(r"(?<!\S)!`[^`\n]+`|^```!\s*$", re.MULTILINE)
_PRELOADED = re.compile(r"^skills:.*(?:\n[ \t-].*)*", re.MULTILINE)
_SESSION_VARIABLE = re.compile(r"\$\{CLAUDE_(?:SESSION_ID|EFFORT|PLUGIN_DATA)\}")


def runs_commands_to_load(skill: Subject) -> bool:
    return bool(_SHELL_COMMAND.search(skill.body))


def must_be_called(skill: Subject, has_shell: bool, is_typed: bool) -> bool:
    """Whether text in the system prompt would not do what the skill does. `is_typed`: a prompt starts with its /name."""
    calling = skill.calling
    if not calling.is_for_user:
        return False
    return (
        calling.changes_session
        or (calling.has_model and is_typed)  # Claude Code changes the model only for a skill that the user calls
        or (has_shell and runs_commands_to_load(skill))
        or bool(_SESSION_VARIABLE.search(skill.body))
        or _is_preloaded(skill)
    )


def _is_preloaded(skill: Subject) -> bool:
    """Whether a subagent that comes with the skill lists it under `skills`, and so needs it installed."""
    texts = (each.files[each.place].text() for each in skill.companions if each.kind == "agent")
    lists = (found[0] for text in texts if (found := _PRELOADED.search(text)))
    return any(not set(re.findall(r"[\w.-]+", each)).isdisjoint(skill.skill_names) for each in lists)


def injected(skill: Subject, arguments: str | None, files: Tree) -> str:
    """The text to inject. `arguments` follow the /name in the prompt, and `files` are the trial's, by place.

    It has an absolute path only if the skill needs one. Otherwise all trials share one cached prompt.
    """
    body = with_arguments(_with_paths(skill), skill, arguments)
    where = ""
    if plugin_at(skill.folder):
        where = f" Its files are in {absolute(skill.folder)}/."
    elif len(skill.files) > 1 or skill.shared_files or "../" in body:
        where = f" Its files are in {skill.folder}/ under the working directory."
    text = f"# Skill: {skill.name}\n\nThis skill is loaded for the conversation. Follow it.{where}\n\n{body}\n"
    return text + _attachments(body, files)


def _with_paths(skill: Subject) -> str:
    places = {"CLAUDE_SKILL_DIR": skill.folder, "CLAUDE_PROJECT_DIR": "."}
    if plugin := plugin_at(skill.folder):
        places["CLAUDE_PLUGIN_ROOT"] = f"{PLUGINS}/{plugin}"
    return re.sub(rf"\$\{{({'|'.join(places)})\}}", lambda match: absolute(places[match[1]]), skill.body)


def with_arguments(body: str, skill: Subject, arguments: str | None) -> str:
    """The body with $ARGUMENTS, $ARGUMENTS[0], $0 and named arguments filled in.

    If the user typed no /name, `arguments` is None. Each placeholder then points at the user's request.
    """
    names, words = skill.calling.argument_names, split_arguments(arguments or "")
    any_name = "|".join(map(re.escape, names)) or "(?!)"
    placeholder = re.compile(
        rf"(?P<escape>(?<!\\)\\)?\$(?:ARGUMENTS\[(?P<index>\d{{1,9}})\]|ARGUMENTS"
        rf"|(?P<number>\d{{1,9}})(?!\w|[.,]\d)|(?P<name>{any_name})(?![\w\[]))"
    )

    def filled(match: re.Match[str]) -> str:
        if match["escape"]:
            return match[0][1:]
        if match["number"] and body.endswith("awk '{print ", 0, match.start()) and body.startswith("}'", match.end()):
            return match[0]  # the one idiom of a shell's that Claude Code was seen to spare
        digits = match["index"] or match["number"]
        if not digits and not match["name"]:
            return "(the user's request)" if arguments is None else arguments
        position = int(digits) if digits else names.index(match["name"])
        if arguments is None and match["name"]:
            return f"(the {match['name']} in the user's request)"
        # Where nothing says that the skill takes arguments, $1 is more likely a shell's.
        if arguments is None and (match["index"] or skill.calling.takes_arguments):
            return f"(argument {position + 1} in the user's request)"
        if position < len(words):
            return words[position]
        return match[0] if digits else ""

    return placeholder.sub(filled, body)


def split_arguments(arguments: str) -> list[str]:
    """The words, where quotes hold one together. If a quote is never closed, only spaces count."""
    if _WORD.sub("", arguments).strip():
        return arguments.split()
    return [_QUOTING.sub(lambda match: match[match.lastindex or 0], word) for word in _WORD.findall(arguments)]


def _attachments(body: str, files: Tree) -> str:
    """The text of each file that the body names as @path."""
    attached = []
    for path in dict.fromkeys(quoted or plain for quoted, plain in _ATTACHMENT.findall(body)):
        blob = files.get(place_of(path))
        if blob and blob.size <= MAX_ATTACHED_BYTES and not is_binary(text := blob.text()):
            attached.append(f"\nContents of {path}:\n\n{text.rstrip()}\n")
    return "".join(attached)
