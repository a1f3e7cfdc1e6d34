"""The format of evals.json and of trigger sets."""

import os
from pathlib import Path

from skill_eval.formats.base import Format, ReadRequest
from skill_eval.formats.contents import Contents
from skill_eval.formats.evals_json.recognition import MAIN_FILE, input_names, json_sets, objects_in
from skill_eval.formats.parsing import find, peek_json
from skill_eval.formats.subjects.owners import nearest_owner
from skill_eval.formats.trees import real_path


class EvalsJson(Format):
    description = "JSON sets"
    file_suffixes = (".json",)
    answer_files = (MAIN_FILE,)

    def recognises(self, source: Path) -> bool:
        return bool(_files_to_read(source))

    def read(self, request: ReadRequest) -> Contents:
        from skill_eval.formats.evals_json.loader import load_json_sets

        return load_json_sets(_files_to_read(request.source), request.subject, request.notes)

    def is_main_file(self, file: Path) -> bool:
        return file.name.lower() == MAIN_FILE or json_sets(file.parent) == [file]

    def parts(self, folder: Path) -> list[Path]:
        return [path if path.parent == folder else path.parent for path in json_sets(folder)]

    def declared_skills(self, source: Path) -> set[str]:
        of_files, of_cases = _skill_names(source)
        return {*of_files, *of_cases}

    def named_inputs(self, source: Path, subject_path: Path | None) -> set[Path]:
        found = set()
        for file in json_sets(source):
            roots = [*filter(None, [subject_path]), file.parent.parent, file.parent]
            for name in input_names(file):
                paths = [real_path(root, name) for root in roots]
                found.update([path for path in paths if os.path.lexists(path)][:1] or paths)
        return found

    def find_owner(self, source: Path) -> Path | None:
        """The skill that the files say they are for. If their cases name several, the plugin around them."""
        of_files, of_cases = _skill_names(source)
        names = list(filter(_is_folder_name, (*of_files, *of_cases)))
        return nearest_owner(source, skill_names=names, is_for_several_skills=len(of_cases) > 1)


def _skill_names(source: Path) -> tuple[list[str], set[str]]:
    """The skills that whole files say they are for, and those that single cases do."""
    documents = [peek_json(path) for path in json_sets(source)]
    of_files = [data.get(key) for data in documents if isinstance(data, dict) for key in ("skill_name", "skill")]
    items = [item for data in documents for item in objects_in(data)]
    of_cases = {item[key] for item in items for key in ("skill", "expect_skill") if isinstance(item.get(key), str)}
    return [name for name in of_files if isinstance(name, str)], of_cases


def _files_to_read(source: Path) -> list[Path]:
    """The JSON sets, or else an evals.json without a case, so that the user hears what it lacks."""
    if sets := json_sets(source):
        return sets
    main = find(source, MAIN_FILE)
    return [main] if main else []


def _is_folder_name(name: str) -> bool:
    return name != "" and name == Path(name).name
