"""The format of `claude plugin eval`: a folder with case.yaml, prompt.md or both for each case."""

from pathlib import Path

from skill_eval.formats.base import Format, ReadRequest
from skill_eval.formats.contents import Contents
from skill_eval.formats.plugin_eval.recognition import CASE_FILES, plugin_cases
from skill_eval.formats.registry import all_formats
from skill_eval.formats.subjects.owners import folders_above
from skill_eval.formats.subjects.plugin import is_plugin


class PluginEval(Format):
    description = "plugin eval cases"
    file_names = CASE_FILES
    answer_files = ()  # they lie in each case's folder, where the loader keeps them out
    tests_plugins = True

    def recognises(self, source: Path) -> bool:
        return bool(self._cases_in(source))

    def read(self, request: ReadRequest) -> Contents:
        from skill_eval.formats.plugin_eval.loader import load_plugin_cases

        return load_plugin_cases(self.gathered_cases(request.source, request.subject_path), request)

    def gathered_cases(self, source: Path, subject_path: Path | None) -> list[Path]:
        """The folders of the suite's cases. A plugin's own suite takes in those of its skills."""
        suites = [source]
        if source.parent == subject_path and is_plugin(source.parent):
            suites += sorted(source.parent.glob("skills/*/evals"))
        return [case for suite in suites for case in self._cases_in(suite)]

    def find_owner(self, source: Path) -> Path | None:
        return next(filter(is_plugin, folders_above(source)), None)

    def _cases_in(self, folder: Path) -> list[Path]:
        return plugin_cases(folder, [other for other in all_formats() if other is not self])
