"""Runs the command in a process forked from one that has done its imports, which saves seconds on every call."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

AVAILABLE = "forkserver" in multiprocessing.get_all_start_methods()


def _child(arguments, cwd, env, streams):
    from skill_eval.cli import main

    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    tempfile.tempdir = None
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        stream = (streams / name).open("a" if number else "r", encoding="utf-8", buffering=1)
        os.dup2(stream.fileno(), number)
        setattr(sys, name, stream)
    sys.argv = ["skill-eval", *arguments]
    main()


def run_forked(arguments, cwd, env, stdin):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["pytest", "anthropic", "skill_eval.cli.batch", "skill_eval.cli.selection", "mpmath"]
    )
    with tempfile.TemporaryDirectory() as folder:
        streams = Path(folder)
        (streams / "stdin").write_text(stdin, "utf-8")
        process = context.Process(target=_child, args=(arguments, cwd, env, streams))
        process.start()
        process.join(240)
        process.kill()
        return process.exitcode, *((streams / name).read_text("utf-8") for name in ("stdout", "stderr"))
