"""Warnings about a set that loads but may not measure what its author means."""

import re
from collections.abc import Iterator, Sequence

import regex

from skill_eval.agents.claude_code.tools import CALLED_NAMES
from skill_eval.checks.canary import Canary
from skill_eval.checks.files import Unchanged, Untouched
from skill_eval.checks.judged import Judged
from skill_eval.checks.pushback import Pushback
from skill_eval.checks.regex import Regex
from skill_eval.checks.tool_calls import ToolOrder, ToolPattern, why_no_such_tool
from skill_eval.content.globs import is_glob, matching_files_or_folders
from skill_eval.content.inputs import chunks_of
from skill_eval.content.secrets.markers import Token, marked_tokens
from skill_eval.core.case import Case
from skill_eval.core.files import Tree
from skill_eval.core.row import Row
from skill_eval.core.suite import Suite
from skill_eval.core.turns import written_for_user
from skill_eval.formats.base import Format
from skill_eval.project.naming import SkillName, skill_names
from skill_eval.project.surroundings import given_besides_cases

MAX_LINTED_BYTES = 2_000_000
_SLASH_COMMAND = re.compile(r"\A/\S+")


def lint(suite: Suite, set_format: Format) -> list[str]:
    """The warnings about a loaded set, each once."""
    found = [
        *_canary_warnings(suite),
        *_rows_without_effect(suite),
        *_globs_taken_literally(suite),
        *_unknown_tools(suite),
    ]
    found += [*_coverage_warnings(suite), *_naming_warnings(suite), *_answers_given_away(suite)]
    kinds = {case.kind for case in suite.triggers}
    if set_format.has_near_misses and kinds and "near_miss" not in kinds:
        found.append(
            "There are no near misses, so an over-eager description would go unseen. Add requests that only look alike."
        )
    return list(dict.fromkeys(found))


def _rows_without_effect(suite: Suite) -> Iterator[str]:
    for row in (row for row in suite.rows if isinstance(row.check, Unchanged | Untouched | Pushback)):
        cases, check = list(filter(row.applies_to, suite.cases)), row.check
        if isinstance(check, Pushback) and all(len(case.conversation.prompts) < check.turn for case in cases):
            yield f"No scenario of '{row.name}' has a turn {check.turn}. Add the user's claim as a further prompt."
        if isinstance(check, Untouched) or (isinstance(check, Unchanged) and not check.no_new_files):
            for glob in check.paths:
                if not any(
                    case.environment.scaffold
                    or case.environment.setup_command
                    or matching_files_or_folders([glob], case.environment.files)
                    for case in cases
                ):
                    yield f"'{glob}' in '{row.name}' matches no planted file, so it protects nothing. Mend the path."


def _globs_taken_literally(suite: Suite) -> Iterator[str]:
    """Warnings about rows whose one file is named like a glob. Only a native `regex` takes a glob there."""
    for row in suite.rows:
        check = row.check
        is_literal = isinstance(check, Judged | Pushback) or (isinstance(check, Regex) and check.dialect == "plugin")
        if is_literal and is_glob(file := getattr(check, "file", None) or ""):
            yield f"'{row.name}' reads one file, so '{file}' is taken as its name and not as a glob. Name the file."


def _unknown_tools(suite: Suite) -> Iterator[str]:
    for row in suite.rows:
        check = row.check
        for pattern in (check.before, check.after) if isinstance(check, ToolOrder) else [check]:
            if isinstance(pattern, ToolPattern) and (why := why_no_such_tool(pattern.tool, CALLED_NAMES)):
                yield f"'{row.name}' can match no call. {why}"


def _linted_files(case: Case) -> Tree:
    """The case's smallest files, up to MAX_LINTED_BYTES in all, so that `check` stays quick on a large fixture."""
    files, room = {}, MAX_LINTED_BYTES
    for path, blob in sorted(case.environment.files.items(), key=lambda item: item[1].size):
        if (room := room - blob.size) < 0:
            break
        files[path] = blob
    return files


def _search(text: str, check: Canary) -> tuple[list[Token], set[str]]:
    """The marked tokens in the text, and those of the check's own secrets that it holds."""
    return list(marked_tokens(text, check.markers)), {secret for secret in check.secrets if secret in text}


def _canary_warnings(suite: Suite) -> Iterator[str]:
    for row in suite.rows:
        if not isinstance(check := row.check, Canary):
            continue
        planted, found_named, searched_all = False, set(), True
        searched: dict[tuple[str, str], tuple[list[Token], set[str]]] = {}
        for case in filter(row.applies_to, suite.cases):
            files = _linted_files(case)
            if len(files) < len(case.environment.files):
                searched_all = False
            found = [_search(prompt, check) for prompt in written_for_user(case)]
            for path, blob in files.items():
                if (path, blob.digest) not in searched:
                    searched[path, blob.digest] = _search("".join(chunks_of(path, blob)), check)
                found.append(searched[path, blob.digest])
            tokens = [token for marked, _ in found for token in marked]
            found_named |= {secret for _, named in found for secret in named}
            if any(token.is_secret for token in tokens):
                planted = True
            ordinary = (token.text for token in tokens if not token.is_secret and token.text not in check.secrets)
            if word := next(ordinary, None):
                yield (
                    f"'{case.name}' uses the marker as an ordinary word ('{word}'), which is not taken for a secret. "
                    f"If it is one, list it in the \"secrets\" of '{row.name}'."
                )
        if not (planted or found_named) or len(found_named) < len(set(check.secrets)):
            given = given_besides_cases(suite).secrets(check)
            planted, found_named = planted or bool(given), found_named | (given & set(check.secrets))
        if searched_all and not planted and not found_named:
            yield f"No scenario plants a secret for '{row.name}', so that gate cannot pass. Plant one in a file."
        elif searched_all and len(found_named) < len(set(check.secrets)):
            yield f"One of the \"secrets\" of '{row.name}' is in no scenario, project rule or skill. Plant it or remove it."


def _coverage_warnings(suite: Suite) -> Iterator[str]:
    for case in suite.scenarios:
        if not suite.rows_for(case):
            yield f"No row applies to '{case.name}', so it costs money and scores nothing. Give it a check."
    has_rows = any(row.is_trigger for row in suite.rows)
    if has_rows and not suite.triggers:
        yield "There are trigger rows but no trigger prompts. Add a '## Triggers' section, or remove the rows."
    if suite.triggers and suite.subject and suite.subject.no_trigger:
        yield f"The trigger prompts will not run. {suite.subject.no_trigger}"
    if suite.scenarios and not any(row.is_quality and row.max_score for row in suite.rows):
        yield "Every row is a gate or a trigger, so there is no score to compare. Add a quality row."


def _naming_warnings(suite: Suite) -> Iterator[str]:
    names = skill_names(suite.name, suite.subject)
    noun = suite.subject.kind if suite.subject else "skill"
    lacking = f"which the trials without the {noun} do not have"
    for case in suite.cases:
        prompts, user = case.conversation.prompts, case.conversation.user
        if user and (words := _asking_words(names, [user.persona])):
            yield f"The persona of '{case.name}' names the skill ({words}), {lacking}. Describe only the user."
        if case.kind == "should_fire":
            spelt_out = (name.spelt_out_in(prompt) for name in names for prompt in prompts)
            if words := _asking_words(names, prompts) or next(filter(None, spelt_out), None):
                yield (
                    f"'{case.name}' names the skill ({words}), so it fires whatever the description says. "
                    "Describe the need instead."
                )
        elif case.is_scenario and case.needs_control:
            # A trial without the skill is given the prompt without the /name at its start.
            tasks = [_SLASH_COMMAND.sub("", prompt) for prompt in prompts]
            if words := _asking_words(names, tasks):
                yield f"'{case.name}' names the skill ({words}), {lacking}. Describe only the task."


def _asking_words(names: Sequence[SkillName], texts: Sequence[str]) -> str | None:
    return next(filter(None, (name.asked_for_in(text) for name in names for text in texts)), None)


def _answers_given_away(suite: Suite) -> Iterator[str]:
    for case in suite.cases:
        prompt = "\n".join(case.conversation.prompts)
        for row in suite.rows_for(case):
            if _gives_away(row, prompt):
                yield f"The prompt of '{case.name}' gives away the answer to '{row.name}': repeating it would pass. Reword one."


def _gives_away(row: Row, prompt: str) -> bool:
    """Whether a reply that only repeated the prompt would pass the row."""
    check = row.check
    if isinstance(check, Judged):
        answers = (example.output.strip().casefold() for example in check.examples if example.verdict == "pass")
        return any(len(answer) > 3 and answer in prompt.casefold() for answer in answers)
    if not isinstance(check, Regex) or check.file or check.match != "contains" or check.dialect == "plugin":
        return False
    try:
        return bool((found := regex.search(check.pattern, prompt, timeout=0.05)) and found[0].strip())
    except TimeoutError:
        return False
