"""Notes which entries of the store a run was made of. Their keys cannot be worked out again from its results."""

import hashlib
from collections.abc import Iterator

from skill_eval.core.measurement import Measurement
from skill_eval.core.plan import Plan
from skill_eval.core.record import Record
from skill_eval.core.results import TrialAddress
from skill_eval.judge.renderings import rendering_key
from skill_eval.storage.store import Store, name_of


class RunContents(Record):
    """It stays in the store: a key opens its sealed entry."""

    trials: dict[str, TrialAddress]
    """The trials that --reuse could take, by their transcripts' ids."""
    trial_keys: list[str]
    grade_keys: list[str]
    image_keys: list[str]
    """Of the pages that the judge was shown. Another machine would draw others, and so ask the judge again."""
    secrets: list[str]
    server_variables: list[str]
    """The names of the variables that real MCP servers were given."""


def note_contents(measurement: Measurement, run_id: str, store: Store) -> None:
    """`store` is the object through which the run was made."""
    contents = RunContents(
        trials={
            each.transcript.id: TrialAddress(case=each.case, arm=each.arm, trial=each.repeat + 1)
            for each in measurement.outcomes_on_each_agent
            if each.transcript.scorable
        },
        trial_keys=sorted(key for section, key in store.used if section == "trials"),
        grade_keys=sorted(key for section, key in store.used if section == "grades"),
        image_keys=sorted(_image_keys(measurement, store)),
        secrets=list(measurement.secrets),
        server_variables=sorted(set().union(*map(_server_variables, measurement.plan.on_each_agent))),
    )
    store.put("evidence", _key(run_id), contents)


def read_contents(run_id: str, store: Store) -> RunContents | None:
    return store.get("evidence", _key(run_id), RunContents)


def _key(run_id: str) -> str:
    return f"contents of {run_id}"


def _image_keys(measurement: Measurement, store: Store) -> Iterator[str]:
    if measurement.judge_model is None:
        return
    files = {blob.digest for case in measurement.plan.scenarios for blob in case.environment.files.values()}
    for transcript in (outcome.transcript for outcome in measurement.outcomes_on_each_agent):
        for changes in (transcript.changes, *transcript.checkpoints):
            files.update(hashlib.sha256(data).hexdigest() for data in changes.values() if data)
    drawn = store.names("images")
    for file in files if drawn else ():
        keys = (rendering_key(file, can_draw) for can_draw in (True, False))
        yield from (key for key in keys if name_of(key) in drawn)


def _server_variables(plan: Plan) -> set[str]:
    plugins = [arm.subject for arm in plan.arms if arm.subject]
    plugins += [plugin for case in plan.cases for plugin in case.environment.plugins or ()]
    servers = [server for case in plan.cases for server in case.environment.servers]
    servers += [server for plugin in plugins for server in plugin.servers.values()]
    return {name for server in servers for name in server.variables}
