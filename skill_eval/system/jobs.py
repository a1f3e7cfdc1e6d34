"""Runs that go on in the background, so that a caller with a time limit can come back for them."""

import json
import os
import re
import subprocess
import sys
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from skill_eval.core.errors import UsageError

# The wrapper outlives the run, so that even a killed run leaves its exit code behind.
_WRAPPER = """
import pathlib, subprocess, sys
code = subprocess.call([sys.executable, "-P", "-m", "skill_eval", *sys.argv[2:]])
pathlib.Path(sys.argv[1], "code").write_text(str(code))
"""


@dataclass(frozen=True)
class Job:
    folder: Path

    @classmethod
    def start(cls, jobs: Path, arguments: Sequence[str]) -> "Job":
        job = cls(jobs / uuid.uuid4().hex[:8])
        job.folder.mkdir(mode=0o700, parents=True)
        (job.folder / "arguments").write_text(json.dumps(list(arguments)))
        with (job.folder / "out").open("wb") as out, (job.folder / "err").open("wb") as err:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _WRAPPER, str(job.folder), *arguments],
                env=os.environ | {"PYTHONIOENCODING": "utf-8"},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
                | getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        (job.folder / "pid").write_text(str(process.pid))
        return job

    @classmethod
    def named(cls, jobs: Path, name: str) -> "Job":
        if not re.fullmatch(r"[0-9a-f]{8}", name) or not (jobs / name / "pid").is_file():
            raise UsageError(f"There is no background run '{name}'. Use the id that `run --detach` printed.")
        return cls(jobs / name)

    def read(self, name: str) -> str:
        path = self.folder / name
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""

    @property
    def arguments(self) -> list[str]:
        """What the job's skill-eval was given. Empty if that is not known."""
        with suppress(ValueError):
            return list(json.loads(self.read("arguments")))
        return []

    @property
    def process(self) -> psutil.Process | None:
        """The job's process. None once it has ended, even if its process id has gone to another program."""
        with suppress(psutil.Error):
            process = psutil.Process(int(self.read("pid")))
            return process if str(self.folder) in process.cmdline() else None
        return None

    def stop(self) -> None:
        with suppress(psutil.Error):
            for child in process.children() if (process := self.process) else ():
                child.terminate()
