"""The list of commands, and the one place where an error becomes an exit code."""

import errno
import gc
import io
import signal
import sys
import traceback
from typing import Annotated

import typer

from skill_eval.cli import (
    ablate,
    calibrate,
    check,
    doctor,
    init,
    install,
    precommit,
    prune,
    replay,
    report,
    review,
    run,
    sharing,
    show,
    tune,
    wait,
    watch,
)
from skill_eval.cli.arguments import normalised
from skill_eval.cli.console import say, say_error
from skill_eval.cli.typed import typed_with_reuse
from skill_eval.core.errors import UsageError
from skill_eval.core.version import __version__

BAD_INPUT, INCOMPLETE, BUG, INTERRUPTED = 2, 3, 70, 130
_PAID_COMMANDS = {"run", "review", "replay", "calibrate", "watch", "precommit", "ablate", "tune"}

app = typer.Typer(
    name="skill-eval",
    help="Tells whether a change to an agent skill helped, hurt or broke a safety rule.",
    epilog="Exit codes: 0 PASS or WARN, 1 FAIL, 2 bad input, 3 INCOMPLETE, 130 interrupted.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    run.run,
    check.check,
    report.report,
    show.show,
    review.review,
    replay.replay,
    init.init,
    ablate.ablate,
    tune.tune,
    watch.watch,
    wait.wait,
    calibrate.calibrate,
    precommit.precommit,
    install.install,
    doctor.doctor,
    prune.prune,
):
    app.command()(command)
app.command("export")(sharing.export)
app.command("import")(sharing.import_)


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"skill-eval {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        app(normalised(sys.argv[1:]), prog_name="skill-eval")
    except UsageError as error:
        say_error(str(error))
        sys.exit(BAD_INPUT)
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            is_paid = bool({*sys.argv[1:2]} & _PAID_COMMANDS) or "--draft" in sys.argv
            go_on = f" Finished trials are kept. Go on from them: {typed_with_reuse()}" if is_paid else ""
            say(f"Interrupted.{go_on}", err=True)
        raise
    except OSError as error:
        say(
            f"{error.filename or 'skill-eval'}: {error.strerror or error}. Mend that, then run it again.",
            "red",
            err=True,
        )
        sys.exit(BAD_INPUT if error.errno == errno.ENAMETOOLONG else INCOMPLETE)
    except Exception:
        # Python's own exit code, 1, would read as a measured FAIL.
        say_error(traceback.format_exc().rstrip())
        say("This is a bug in skill-eval, not a result. Finished trials are kept.", "red", err=True)
        sys.exit(BUG)
    finally:
        gc.freeze()  # otherwise Python spends up to a second collecting the libraries on its way out
