"""Finds the cases of `claude plugin eval`."""

from collections.abc import Sequence
from pathlib import Path

from skill_eval.formats.base import Format
from skill_eval.formats.case_folders import folders_holding, is_input
from skill_eval.formats.evals_json.recognition import inputs_of_json_sets
from skill_eval.formats.parsing import Notes, find, read_text
from skill_eval.formats.tessl.recognition import complete_scenarios

CASE_FILES = ("case.yaml", "prompt.md")


def plugin_cases(folder: Path, other_formats: Sequence[Format]) -> list[Path]:
    """The folders of the cases at or below `folder`.

    Beside a set in another format, a prompt.md or case.yaml without graders is one of that set's inputs.
    """
    cases = list(folders_holding(folder, CASE_FILES))
    if not cases:
        return []
    inputs, tessl_scenarios = inputs_of_json_sets(folder), set(complete_scenarios(folder))
    cases = [case for case in cases if not is_input(case, inputs) and tessl_scenarios.isdisjoint(case.parents)]
    if any(other.recognises(folder) for other in other_formats):
        return [case for case in cases if _has_graders(case)]
    return cases


def _has_graders(case: Path) -> bool:
    if find(case, "graders"):
        return True
    definition = find(case, "case.yaml")
    return definition is not None and "graders" in (read_text(definition, Notes()) or "")
