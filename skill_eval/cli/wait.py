"""skill-eval wait"""

import time
from typing import Annotated

import typer

from skill_eval.cli.console import say, say_again
from skill_eval.cli.typed import typed_with_reuse

STILL_RUNNING = 75


def wait(
    name: Annotated[str, typer.Argument(metavar="ID", help="What `run --detach` printed.")],
    seconds: Annotated[float, typer.Option(min=0, help="Give up waiting after this long, with exit code 75.")] = 100,
    stop: Annotated[bool, typer.Option("--stop", help="Interrupt the run. Finished trials are kept.")] = False,
) -> None:
    """Wait for a background run, and print its verdict."""
    from skill_eval.storage.store import cache_folder
    from skill_eval.system.jobs import Job

    job, deadline = Job.named(cache_folder() / "jobs", name), time.monotonic() + seconds
    if stop:
        job.stop()
    while job.process and time.monotonic() < deadline:
        time.sleep(0.2)
    if job.process:
        progress = job.read("err").strip().rpartition("\n")[2]
        say(f"Still running. {progress}")
        say(f"Wait again: skill-eval wait {name}")
        raise typer.Exit(STILL_RUNNING)
    say_again(job.read("err"), err=True)
    say_again(job.read("out"))
    if not (code := job.read("code")).isdigit():
        again = f" Go on from them: {typed_with_reuse(job.arguments)}" if job.arguments else ""
        say(f"The run was killed before it had a verdict. Finished trials are kept.{again}", err=True)
    raise typer.Exit(int(code) if code.isdigit() else 3)
