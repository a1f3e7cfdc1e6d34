"""Follows a skill's files, and says when they have settled into something new to measure."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from skill_eval.agents.registry import agent_for
from skill_eval.core.digests import trial_form
from skill_eval.core.errors import UsageError
from skill_eval.core.plan import Plan
from skill_eval.core.record import digest
from skill_eval.core.settings import Settings
from skill_eval.engine.rounds import first_round
from skill_eval.formats.parsing import find
from skill_eval.project.inputs import Inputs
from skill_eval.project.inventory import Inventory
from skill_eval.project.layout import neighbour_places
from skill_eval.project.loading import load_suite
from skill_eval.project.rules import RULES_FOLDER
from skill_eval.project.target import Target
from skill_eval.workflows.planning import make_plan
from skill_eval.workflows.run import check_ready

QUIET_S = 0.5
_WRITES = ("created", "modified", "moved", "deleted")


class Watcher(FileSystemEventHandler):
    """Plans again after each file event. Only a plan that differs counts, so a run's own outputs never start one."""

    def __init__(self, target: Target, settings: Settings, report_error: Callable[[str], None]) -> None:
        self._target, self._settings, self._report_error = target, settings, report_error
        self.plan = self._load()
        self._last_seen = _fingerprint(self.plan)
        self._touched, self._plan_changed = threading.Event(), threading.Event()
        self._observer = Observer()
        self._watches: dict[tuple[Path, bool], ObservedWatch] = {}
        self._trees: set[Path] = set()
        self._files: set[Path] = set()
        self._places: set[Path] = set()
        self._deleted: set[Path] = set()
        """Deleted folders, whose watches are dead even if they come back."""

    def __enter__(self) -> "Watcher":
        self._watch()
        self._observer.start()
        threading.Thread(target=self._follow, daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._observer.stop()

    def _watch(self) -> bool:
        """Brings the watched folders up to date with the plan and the disk. Says whether any was added."""
        self._trees, files = _inputs(self._target, self.plan)
        # A shared file that has been deleted is no input any more, but it may come back.
        files = self._files = self._files | files
        self._places = {place for path in (*self._trees, *files) for place in (path, *path.parents)}
        # Folders, not files: an editor that saves by renaming replaces the file. One that is absent, or may be
        # replaced, is seen from the folder above.
        folders = {_existing_folder(path): False for path in (*self._trees, *files)}
        folders |= {tree: True for tree in self._trees if tree.is_dir()}
        deleted, self._deleted = self._deleted, set()
        for key in [key for key in self._watches if key not in folders.items() or key[0] in deleted]:
            self._observer.unschedule(self._watches.pop(key))
        added = folders.items() - self._watches.keys()
        for folder, deep in added:
            self._watches[folder, deep] = self._observer.schedule(self, str(folder), recursive=deep)
        return bool(added)

    def on_any_event(self, event: FileSystemEvent) -> None:
        # A log that grows beside CLAUDE.md must not keep the debounce waiting for ever.
        if event.event_type not in _WRITES or (event.is_directory and event.event_type == "modified"):
            return
        for path in (Path(os.fsdecode(name)) for name in (event.src_path, event.dest_path) if name):
            if event.is_directory and event.event_type == "deleted":
                self._deleted.add(path)
            if path in self._places or any(path.is_relative_to(tree) for tree in self._trees):
                self._touched.set()

    def is_outdated(self) -> bool:
        return self._plan_changed.is_set()

    def next_plan(self) -> Plan:
        while not self._plan_changed.wait(0.2):  # on Windows, only a wait with a limit hears Ctrl-C
            pass
        self._plan_changed.clear()
        return self.plan

    def _follow(self) -> None:
        while self._touched.wait():
            while self._touched.wait(QUIET_S):
                self._touched.clear()
            self._reload()
            # What was written before a new folder was watched raised no event.
            with suppress(OSError):
                if self._watch():
                    self._touched.set()

    def _reload(self) -> None:
        try:
            plan = self._load()
        except (UsageError, OSError) as error:
            if self._last_seen != str(error):
                self._report_error(str(error))
            self._last_seen = str(error)
            return
        self.plan, seen = plan, _fingerprint(plan)
        if seen != self._last_seen:
            self._last_seen = seen
            self._plan_changed.set()

    def _load(self) -> Plan:
        plan = make_plan(load_suite(self._target), self._settings)
        check_ready(plan)
        if plan.suite.subject and plan.suite.subject.kind == "skill" and not plan.suite.subject.body:
            raise UsageError(f"{plan.suite.name} has no instructions yet.")
        return plan.replace(partial="it comes from watch")


def _inputs(target: Target, plan: Plan) -> tuple[set[Path], set[Path]]:
    """The folders in which any change counts, and the files elsewhere that a run reads."""
    suite = plan.suite
    subjects = [subject for arm in plan.arms for subject in (arm.subject, arm.style) if subject and subject.files]
    subjects += [plugin for case in suite.cases for plugin in case.environment.plugins or ()]
    own = {target.source if target.source.is_dir() else target.source.parent, *(subject.path for subject in subjects)}
    trees = {path for path in own if not path.is_file()}
    if suite.project and plan.shared.rule_paths:
        trees.add(suite.project / RULES_FOLDER)
    if suite.subject and (suite.triggers or plan.settings.comparison.load == "natural"):
        trees.update(neighbour_places(suite.project, suite.subject))
    shared = Inputs(Inventory.around(target.subject or target.source)).shared(target)
    trees.update(path for path in shared if path.is_dir())
    read = [*(subject.files for subject in subjects), *(case.environment.files for case in suite.cases)]
    companions = [each for subject in subjects for each in subject.companions]
    companions += [each for listed in plan.shared.listed_skills.values() for each in listed]
    read += [*(subject.shared_files for subject in subjects), *(each.files for each in companions)]
    origins = {blob.origin for tree in read for blob in tree.values() if isinstance(blob.origin, Path)}
    origins |= {main for subject in subjects if (main := find(subject.path, "SKILL.md"))}
    origins |= {find(each.path, "SKILL.md") or each.path for each in companions}
    files = {*own, *shared, *plan.shared.rule_paths, *(Path(os.path.realpath(origin)) for origin in origins)}
    return trees, {path for path in files if not any(path.is_relative_to(tree) for tree in trees)}


def _existing_folder(path: Path) -> Path:
    """The nearest folder above the path that exists."""
    return next(folder for folder in path.parents if os.access(folder, os.R_OK) and folder.is_dir())


def _fingerprint(plan: Plan) -> str:
    """A digest of all that the plan sends and scores."""
    groups = first_round(plan, agent_for(plan.settings)).groups
    trials = [{arm: trial_form(trial) for arm, trial in group.trials.items()} for group in groups if not group.repeat]
    subjects = [arm.subject.digest for arm in plan.arms if arm.subject]
    return digest(plan.suite.digest, plan.suite.executables, subjects, trials)
