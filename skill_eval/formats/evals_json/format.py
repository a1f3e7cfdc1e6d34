"""The format of evals.json and of trigger sets."""

from pathlib import Path

from skill_eval.formats.base import Format, ReadRequest
from skill_eval.formats.contents import Contents
from skill_eval.formats.evals_json.recognition import MAIN_FILE, json_sets, objects_in
from skill_eval.formats.parsing import find, peek_json
from skill_eval.formats.subjects.owners import nearest_owner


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

    def find_owner(self, source: Path) -> Path | None:
        """The skill that the files say they are for. If their cases name several, the plugin around them."""
        documents = [peek_json(path) for path in json_sets(source)]
        of_files = [data.get(key) for data in documents if isinstance(data, dict) for key in ("skill_name", "skill")]
        items = [item for data in documents for item in objects_in(data)]
        of_cases = {item[key] for item in items for key in ("skill", "expect_skill") if isinstance(item.get(key), str)}
        names = [name for name in (*of_files, *of_cases) if isinstance(name, str) and _is_folder_name(name)]
        return nearest_owner(source, skill_names=names, is_for_several_skills=len(of_cases) > 1)


def _files_to_read(source: Path) -> list[Path]:
    """The JSON sets, or else an evals.json without a case, so that the user hears what it lacks."""
    if sets := json_sets(source):
        return sets
    main = find(source, MAIN_FILE)
    return [main] if main else []


def _is_folder_name(name: str) -> bool:
    return name != "" and name == Path(name).name
