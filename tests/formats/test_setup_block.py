"""The environment's keys in a setup block, and how a shared block and a scenario's own combine."""

import json

import pytest

from skill_eval.core.errors import UsageError
from skill_eval.project.loading import load_suite
from skill_eval.project.target import locate
from tests.support.project import SKILL, scenarios

SHARED = """tools: [Bash]
max_turns: 9
tags: [git]
run: echo shared
env: {REGION: eu, DEBUG: true, PORT: 80}
path: bin
python: ["Python_Docx<2", lxml]
requires: soffice, git
network: [API.example.com]
answers: Shared
files: [a.txt]
"""
OWN = """max_turns: 3
tags: [slow]
run: echo own
env: {REGION: us}
path: [more]
python: python-docx==1.1, pandas[excel,plot]>=1,<3
network: ["*.example.org"]
answers: [{question: name, answer: Own}]
"""


def load(project, text):
    project.make(text)
    return load_suite(locate(project.skill))


def test_a_scenarios_keys_add_to_the_shared_block_or_override_it(project):
    for name in ("bin/gh", "more/kubectl", "a.txt"):
        project.write(f"skills/terse/evals/{name}", "shared")
    own = f"### own\n> B\n\n```yaml setup\n{OWN}```\n```text file=a.txt\nown\n```\n"
    suite = load(project, f"# Title\n\n```yaml setup\n{SHARED}```\n{scenarios('plain')}{own}")
    plain, own = suite.scenarios

    assert plain.environment.variables == {"REGION": "eu", "DEBUG": "true", "PORT": "80"}
    assert (plain.limits.max_turns, plain.environment.setup_command.script) == (9, "echo shared")
    assert (own.limits.max_turns, own.environment.setup_command.script) == (3, "echo own")
    assert [case.environment.files["a.txt"].text().strip() for case in (plain, own)] == ["shared", "own"]
    toolbox = own.environment.toolbox
    assert (
        own.tools.offered == ("Bash",) and own.tags == ("git", "slow") and own.environment.variables["REGION"] == "us"
    )
    assert [list(folder) for folder in toolbox.path] == [["kubectl"], ["gh"]] and toolbox.path[0]["kubectl"].executable
    assert toolbox.python.wanted == ("lxml", "python-docx==1.1", "pandas[excel,plot]>=1,<3")
    assert toolbox.requires == ("soffice", "git") and own.environment.hosts == ("api.example.com", "*.example.org")
    assert [each.answer for each in own.conversation.answers] == ["Own", "Shared"]


def test_package_files_are_read_as_people_save_them_in_either_format(project):
    project.write("skills/terse/SKILL.md", SKILL)
    project.write(
        "skills/terse/requirements.txt", "\ufeff# all\r\n\r\n-r base.txt\r\na==1 \\\r\n  --hash=sha256:0  # b\r\n"
    )
    project.write("skills/terse/base.txt", "--index-url https://example.com/simple\nb\n-r requirements.txt")
    project.write("skills/terse/package.json", '\ufeff{"dependencies": {"@x/y": "^1"}, "devDependencies": {"z": "~2"}}')
    project.write(
        "skills/terse/evals/evals.json", json.dumps({"evals": [{"id": 1, "prompt": "A", "assertions": ["B"]}]})
    )
    setup = {"*": {"python": "../requirements.txt", "node": "../package.json"}}
    project.write("skills/terse/evals/skill-eval.json", json.dumps({"setup": setup}))
    toolbox = load_suite(locate(project.skill)).scenarios[0].environment.toolbox
    assert toolbox.python.wanted == ("--index-url https://example.com/simple", "b", "a==1 --hash=sha256:0")
    assert toolbox.node.wanted == ("@x/y@^1", "z@~2")


def test_an_edit_to_a_script_that_run_names_changes_the_set(project):
    text, digests = scenarios("a", setup='run: bash "${SKILL_EVAL_SET}/make.sh"'), set()
    for script in ("echo 1", "echo 2"):
        project.write("skills/terse/evals/make.sh", script)
        digests.add(load(project, text).digest)
    assert len(digests) == 2


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ("env: {PATH: /bin}", "name folders of the set under 'path'"),
        ("env: {A-B: x}", "'A-B' cannot be a variable"),
        ("network: [https://example.com/v1]", "without scheme, port or path"),
        ("requires: [/usr/bin/soffice]", "not a program's name"),
        ("python: requirements.txt", "Write ../requirements.txt."),
        ("python: [--pre]", "neither a package nor a requirements file"),
        ("python: ../requirements.txt", "requirements.txt:2: '-e .' is a local folder"),
        ("node: [../lib]", "neither a package nor a package.json"),
        ("path: [criteria.json]", "is a file"),
        ("path: [..]", "is outside evals/"),
    ],
)
def test_a_wrong_value_is_refused_with_its_fix(project, setup, message):
    project.write("skills/terse/requirements.txt", "a\n-e .\n")
    with pytest.raises(UsageError, match=r":\d+: ") as refusal:
        load(project, scenarios("a", setup=setup))
    assert message in str(refusal.value)


def test_variables_are_as_they_were_typed(project):
    suite = load(project, scenarios("a", setup="env: {V: 1.10, Z: 010, B: yes, D: 2026-01-02, E: , Q: '1.10'}"))
    assert list(suite.scenarios[0].environment.variables.values()) == ["1.10", "010", "yes", "2026-01-02", "", "1.10"]


def test_a_fake_program_that_reads_the_rest_of_the_set_gets_a_warning(project):
    project.write("skills/terse/evals/bin/gh", '#!/bin/sh\ncat "$(dirname "$0")/../data/pr.json"')
    assert "bin/gh can see no other file" in " ".join(load(project, scenarios("a", setup="path: bin")).warnings)
