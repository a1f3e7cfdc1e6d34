"""Finds Tessl's scenarios."""

from pathlib import Path

from skill_eval.formats.case_folders import folders_holding, is_input
from skill_eval.formats.evals_json.recognition import inputs_of_json_sets
from skill_eval.formats.parsing import find


def scenario_folders(source: Path) -> list[Path]:
    """The folders with a task.md, without those that a JSON set names as inputs."""
    folders = list(folders_holding(source, ["task.md"]))
    if not folders:
        return []
    inputs = inputs_of_json_sets(source)
    return [folder for folder in folders if not is_input(folder, inputs)]


def complete_scenarios(source: Path) -> list[Path]:
    """The scenario folders that have their criteria.json too."""
    return [folder for folder in scenario_folders(source) if find(folder, "criteria.json")]
