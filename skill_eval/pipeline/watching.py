"""Follows a skill's files, and says when they have settled into something new to measure."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer

from skill_eval.formats.loading import load_suite
from skill_eval.formats.target import Target
from skill_eval.model.errors import UsageError
from skill_eval.model.measurement import Plan
from skill_eval.model.record import digest
from skill_eval.model.settings import Settings
from skill_eval.pipeline.plan import make_plan
from skill_eval.pipeline.run import check_ready

QUIET_S = 0.5
_WRITES = ("created", "modified", "moved", "deleted")


class Watcher(FileSystemEventHandler):
    """An event only prompts a new look. What counts is whether the plan differs, and outputs never change that."""

    def __init__(self, target: Target, settings: Settings, complain: Callable[[str], None]) -> None:
        self._target, self._settings, self._complain = target, settings, complain
        self.plan = self._load()
        self._last_seen = _fingerprint(self.plan)
        self._touched, self._news = threading.Event(), threading.Event()
        self._observer = Observer()

    def __enter__(self) -> "Watcher":
        subject, project = self._target.subject, self.plan.suite.project
        # Folders, not files: an editor that saves by renaming replaces the file.
        folders = {self._target.source if self._target.source.is_dir() else self._target.source.parent: True} | (
            {subject if subject.is_dir() else subject.parent: True} if subject else {}
        )
        rules = {project: False, project / ".claude": False, project / ".claude/rules": True} if project else {}
        self._folders = {folder: deep for folder, deep in (rules | folders).items() if folder.is_dir()}
        for folder, deep in self._folders.items():
            self._observer.schedule(self, str(folder), recursive=deep)
        self._observer.start()
        threading.Thread(target=self._follow, daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._observer.stop()

    def on_any_event(self, event: FileSystemEvent) -> None:
        path = Path(os.fsdecode(event.dest_path or event.src_path))
        # A log that grows beside CLAUDE.md must not keep the debounce waiting for ever.
        is_rule = path.name == "CLAUDE.md" or any(deep and path.is_relative_to(f) for f, deep in self._folders.items())
        if event.event_type in _WRITES and is_rule:
            self._touched.set()

    def is_outdated(self) -> bool:
        return self._news.is_set()

    def next_plan(self) -> Plan:
        while not self._news.wait(0.2):  # on Windows, only a wait with a limit hears Ctrl-C
            pass
        self._news.clear()
        return self.plan

    def _follow(self) -> None:
        while self._touched.wait():
            while self._touched.wait(QUIET_S):
                self._touched.clear()
            try:
                plan = self._load()
            except (UsageError, OSError) as error:
                if self._last_seen != str(error):
                    self._complain(str(error))
                self._last_seen = str(error)
                continue
            if (seen := _fingerprint(plan)) != self._last_seen:
                self.plan, self._last_seen = plan, seen
                self._news.set()

    def _load(self) -> Plan:
        plan = make_plan(load_suite(self._target), self._settings)
        check_ready(plan)
        if plan.suite.subject and plan.suite.subject.kind == "skill" and not plan.suite.subject.body:
            raise UsageError(f"{plan.suite.name} has no instructions yet.")
        return plan.replace(partial="it comes from watch")


def _fingerprint(plan: Plan) -> str:
    return digest(plan.suite.digest, [arm.subject.digest for arm in plan.arms if arm.subject], plan.rules)
