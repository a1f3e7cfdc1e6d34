"""The warnings that come before anything is spent."""

import pytest

from tests.support.obstructed import WITH_BASH


@pytest.mark.parametrize(
    ("body", "lacked"),
    [
        ("Run `git log -5` first.", "Bash"),
        ("Branch: !`git branch --show-current`", "Bash"),
        ("## Step 1: Look\r\n\r\n```bash\r\ngit status\r\n```", "Bash"),
        ("Then run this:\n~~~sh\n$ make test\n~~~", "Bash"),
        ("Save the plan to `docs/plan.md`.", "Write"),
        ("2. Create `CHANGELOG.md` if there is none.", "Write"),
        ("Dispatch a reviewer subagent.", "Agent"),
        ("Ask with AskUserQuestion.", "AskUserQuestion"),
        ("Call `mcp__jira__get_issue`.", "mcp__jira__get_issue"),
    ],
)
def test_a_tool_that_the_instructions_need_is_foreseen(author, body, lacked):
    author.says(body)
    assert f"Trials lack {lacked}, though maker " in author.warnings()


@pytest.mark.parametrize(
    "body",
    [
        "For example:\n```bash\ngit commit -m 'feat: add'\n```",
        "## Examples\nRun `ls`.\n```bash\nls\n```",
        'Quote variables:\n```bash\necho "$name"\n```',
        "Never run `git push --force`. Do not write to `secrets.txt`.",
        "Tell the user to run `npm test`.",
        "Write short sentences. Write in the style of README.md.",
        "````markdown\nRun `ls`, and call mcp__a__b.\n```bash\nls\n```\n````",
        "```python\nimport docx\n```",
    ],
)
def test_examples_and_prohibitions_give_no_warning(author, body):
    author.says(f"{body}\n\nSee examples/demo.py.")
    author.write("skills/maker/examples/demo.py", "import docx")
    assert author.warnings() == ""


def test_allowed_tools_are_foreseen_unless_the_set_has_bans_or_expects_them(author):
    author.says("Go.", "allowed-tools: Read, Bash(git add:*, git commit:*), WebFetch, TodoWrite\n")
    assert author.warnings().endswith("Run with `--allow-tools Bash,WebFetch`.")
    assert author.warnings(disallow_tools=("WebFetch",), **WITH_BASH) == ""
    author.asks(setup="expect_obstacles: [tool]")
    assert author.warnings() == ""


def test_the_packages_and_programs_of_a_script_are_foreseen_until_the_setup_supplies_them(author):
    author.says("Use scripts/make.py.")
    author.has_script(
        "import os, docx, helper, mistpyed\ntry:\n    import rich\nexcept ImportError:\n    rich = None\n"
    )
    author.has_script("import subprocess\nfrom PIL import Image\nsubprocess.run(['soffice', 'a'])", "helper.py")
    warning = author.warnings()
    assert "Add `python: [python-docx, pillow]` and `requires: [soffice]` to" in warning
    assert warning.endswith("Run with `--allow-tools Bash --trust`.")
    assert author.warnings(disallow_tools=("Bash",)) == ""
    author.asks(setup="python: [Python_Docx>=1, Pillow]\nrequires: [soffice]")
    assert "Trials lack" not in author.warnings(**WITH_BASH)


def test_a_host_that_the_skill_downloads_from_is_foreseen(author):
    author.says("Run `curl -s https://api.acme.test/rates`.")
    assert "`network: [api.acme.test]`" in author.warnings(**WITH_BASH)
    author.asks(setup="network: ['*.acme.test']")
    assert "api.acme.test" not in author.warnings(**WITH_BASH)


def test_the_local_model_is_not_advised_a_flag_that_would_not_help(author):
    author.has_script("print(1)")
    warning = author.warnings(local="")
    assert "the local model has no tools" in warning and "--allow-tools" not in warning


def test_an_unknown_kind_in_expect_obstacles_is_named(author):
    author.asks(setup='expect_obstacles: ["tools: Bash"]')
    assert author.warnings().startswith("'tools: Bash' in expect_obstacles has no effect.")
