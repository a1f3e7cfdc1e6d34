"""The public Python API."""

from os import PathLike
from pathlib import Path
from typing import Any

from skill_eval.formats.config import load_settings
from skill_eval.formats.loading import load_suite
from skill_eval.formats.target import locate
from skill_eval.model.errors import UsageError
from skill_eval.model.results import Results
from skill_eval.pipeline.forecast import Forecast, forecast
from skill_eval.pipeline.plan import make_plan
from skill_eval.pipeline.run import check_ready, execute
from skill_eval.pipeline.services import model_access
from skill_eval.report.saved import parse_results

__all__ = ["Forecast", "Results", "UsageError", "check", "load_results", "run"]


def run(target: str | PathLike[str], **options: Any) -> Results:
    """Does what `skill-eval run` does, without printing. The options are its flags, with underscores."""
    settings = load_settings(options)
    plan = make_plan(load_suite(locate(target, settings.evals, eval_dir=settings.eval_dir)), settings)
    check_ready(plan)
    with model_access(settings, lambda line: None) as access:
        done = execute(plan, access, lambda progress: None)
    if done.save_error:
        raise OSError(done.save_error)
    return done.results


def check(target: str | PathLike[str], **options: Any) -> Forecast:
    """Does what `skill-eval check` does. It makes no request and writes nothing."""
    settings = load_settings(options)
    return forecast(load_suite(locate(target, settings.evals, eval_dir=settings.eval_dir)), settings)


def load_results(path: str | PathLike[str]) -> Results:
    """Reads a results.json written by this or any earlier release."""
    return parse_results(Path(path).read_bytes(), Path(path))
