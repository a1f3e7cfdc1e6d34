"""What the GitHub Action uploads and puts into the job's summary. All of it is masked as an export is."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import parse

from skill_eval.core.errors import UsageError
from skill_eval.core.evidence import Evidence
from skill_eval.core.history import HistoryLine
from skill_eval.core.results import Results
from skill_eval.kinds.registry import kind_of_results
from skill_eval.project.skips import Skipped
from skill_eval.project.target import Target, locate
from skill_eval.report.markdown import render_markdown
from skill_eval.report.page import render_page
from skill_eval.report.page_context import Edit, PageContext
from skill_eval.report.save import summary_files
from skill_eval.storage.export_file import ExportFile, packed
from skill_eval.storage.folders import PAGE, output_folder
from skill_eval.storage.history import read_history
from skill_eval.storage.store import EXPORT_SUFFIX, Store
from skill_eval.system.disk import write_together
from skill_eval.workflows.not_run import skipped_markdown
from skill_eval.workflows.past_versions import PastVersions
from skill_eval.workflows.sharing.exporting import RunExport, RunExporter
from skill_eval.workflows.sharing.private import Private, secret_values, texts_of


class Artifact:
    """A folder of outputs. Nothing is copied into it: each file is rendered from what has been masked."""

    def __init__(self, folder: Path, variables: Mapping[str, str]) -> None:
        """`variables` are this machine's, among which are its credentials."""
        self._folder, self._variables, self._store = folder, variables, Store()
        self._private = [Private(secret_values(variables), (), "", Path.home())]
        self.summary: list[str] = []
        """The Markdown of each target."""
        self.problems: list[str] = []

    def add(self, document: Mapping[str, Any]) -> None:
        """Adds one entry of what `run --json` printed. A skill that was measured gets a folder of its own."""
        if document.get("not_run"):
            problem = document["verdict"]["summary"]
            self._private[0].learn([problem])
            skipped = Skipped(document["technical"]["scope"]["subject"], UsageError(self._private[0].masked(problem)))
            self.summary.append(skipped_markdown(skipped))
        else:
            self._add_run(Results.model_validate(document))

    def add_junit(self, path: Path) -> None:
        """Adds the JUnit file of the runs that have been added."""
        tree = parse(path)
        for private in self._private:
            for element in tree.iter():
                element.text, element.attrib = private.masked(element.text), private.masked(element.attrib)
        tree.write(self._folder / path.name, encoding="utf-8", xml_declaration=True)

    def _add_run(self, results: Results) -> None:
        scope, run_id = results.technical.scope, results.technical.run_id
        target, name = (
            locate(scope.target or scope.subject),
            "-".join(re.findall(r"\w+", scope.target or scope.subject)),
        )
        name = name or "skill"
        folder = self._folder / (f"{name}-{run_id[:8]}" if (self._folder / name).exists() else name)
        evidence, file = self._store.get("evidence", run_id, Evidence), None
        if evidence:
            exporter = RunExporter(RunExport(results, target.evals), evidence, target, self._store, self._variables)
            file = ExportFile(runs=[exporter.exported(with_trials=True)], entries=exporter.entries)
            private, evidence = exporter.private, file.runs[0].evidence
        else:
            self.problems.append(f"The store has no evidence of {scope.subject}, so the artifact has only its scores.")
            private = Private(secret_values(self._variables), (), "", Path.home())
            private.learn(texts_of(results))
        self._private.append(private)
        results = private.masked(results)
        self.summary.append(render_markdown(results))
        page = self._page(results, evidence, target, private)
        write_together(summary_files(results, folder) | {folder / PAGE: page.encode()})
        if file:
            try:
                write_together({folder / f"{name}{EXPORT_SUFFIX}": packed(file)})
            except UsageError:
                self.problems.append(f"The evidence of {scope.subject} is too large to export.")

    def _page(self, results: Results, evidence: Evidence | None, target: Target, private: Private) -> str:
        kind, suite = kind_of_results(results), None
        with suppress(UsageError):
            suite = kind.load_again(target)
        versions = PastVersions(self._store, suite)

        def edit_between(before: HistoryLine, after: HistoryLine) -> Edit:
            edit = versions.edit_between(before, after)
            private.learn(texts_of([edit.diffs, edit.title]))
            return replace(edit, diffs=private.masked(edit.diffs), title=private.masked(edit.title))

        history = read_history(output_folder(target.evals, results.technical.scope.agent)).lines
        context = PageContext(edit_between=edit_between)
        return render_page(results, evidence, private.masked(history), layout=kind.layout, context=context)
