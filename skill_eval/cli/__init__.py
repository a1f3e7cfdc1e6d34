"""The command line. Commands import their work when called, so that --help stays quick."""

from skill_eval.cli.main import main

__all__ = ["main"]
