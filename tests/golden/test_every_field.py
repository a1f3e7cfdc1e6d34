"""Each field of a digested record either changes the digest, or is listed here with the reason why not."""

import pytest

from skill_eval.checks.words import Words
from skill_eval.core.case import Case, Scaffold, SetupCommand
from skill_eval.core.digests import set_digest, trial_form
from skill_eval.core.files import Blob
from skill_eval.core.record import Record, digest
from skill_eval.core.row import Row
from skill_eval.core.script import Answer, Approval, Mock, SimulatedUser
from skill_eval.core.servers import Server
from skill_eval.core.subject import Subject
from skill_eval.core.trial import Trial
from tests.support.cases import make_case

NOT_DIGESTED = {
    "Case.tags": "they only select",
    "Case.notes": "never sent",
    "Case.is_drafted": "a review changes nothing that is sent, and must not clear a breach",
    "Case.blockers": "a blocked case is not run",
    "Environment.repository": "repository_key stands for it",
    "Environment.main_files": "it follows from the kind of eval",
    "Trial.repository": "repository_key stands for it",
    "Trial.server_variables": "they may be secrets, and are filled in after the key is made",
    "Trial.shared_paths": "they follow from the context",
    "Trial.runs_commands": "it follows from the tools",
}
TREE = {"a": Blob.of("a")}
SCRIPT = {
    "answers": (Answer(answer="a"),),
    "approvals": (Approval(tool="a", allow=True),),
    "mocks": (Mock(server="a", tool="a", body="a"),),
    "servers": (Server(name="a", definition={}),),
}
OTHER_VALUES = {
    **dict.fromkeys(("files", "context", "outside_files", "repository"), TREE),
    **SCRIPT,
    "path": (TREE,),
    "user": SimulatedUser(persona="a"),
    "setup_command": SetupCommand(script="a", digest="d", folder="p"),
    "scaffold": Scaffold(digest="d", path="p"),
    "plugins": (Subject(kind="plugin", name="p", path="p", body="", files={}, digest="d"),),
    "check": Words(type="words", max=2),
}


def other_value(name, value):
    if name in OTHER_VALUES:
        return OTHER_VALUES[name]
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1
    return {"other": "other"} if isinstance(value, dict) else ("other",)


def variations(record):
    """The record with one field changed, for each field of it and of the groups that it holds."""
    for name, value in record:
        if isinstance(value, Record) and name not in OTHER_VALUES:
            yield from ((field, record.replace(**{name: changed})) for field, changed in variations(value))
        else:
            yield f"{type(record).__name__}.{name}", record.replace(**{name: other_value(name, value)})


def digest_of(record):
    if isinstance(record, Case):
        return set_digest([record], [])
    return set_digest([], [record]) if isinstance(record, Row) else digest(trial_form(record))


TRIAL = Trial(prompts=("a",), model="a")


@pytest.mark.parametrize("record", [make_case(), Row(name="a", max_score=1, check=Words(type="words", max=1)), TRIAL])
def test_a_field_is_digested_unless_it_is_listed(record):
    digested = {field: digest_of(changed) != digest_of(record) for field, changed in variations(record)}
    assert digested == {field: field not in NOT_DIGESTED for field in digested}


@pytest.mark.parametrize("name", SCRIPT)
def test_every_field_of_a_script_is_digested(name):
    (part,) = SCRIPT[name]
    before = digest_of(TRIAL.replace(**{name: (part,)}))
    assert [field for field, other in variations(part) if digest_of(TRIAL.replace(**{name: (other,)})) == before] == []


def test_a_record_cannot_be_hashed_by_its_field_names():
    with pytest.raises(TypeError):
        digest(TRIAL)
