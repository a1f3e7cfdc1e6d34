"""init, doctor, the wheel and the Python API."""

import subprocess
import sys
import zipfile

from tests.support.project import SKILL, helped


def test_init_writes_a_starter_that_is_refused_until_edited_and_overwrites_nothing(project):
    project.write("skills/terse/SKILL.md", SKILL)
    project.write("skills/terse/evals/.gitignore", "mine")
    assert project.cli("init", "terse").code == 0
    assert (project.evals / ".gitignore").read_text().split() == ["mine", "/report.html", "/partial/", "/local/"]
    refused = project.cli("check", "terse")
    assert refused.code == 2 and "scenarios.md:10: this is still" in refused.err and "criteria.json:7:" in refused.err
    for name in ("scenarios.md", "criteria.json"):
        (project.evals / name).write_text((project.evals / name).read_text().replace("EDIT-ME: ", ""))
    assert "Kept" in project.cli("init", "terse").out
    assert project.cli("check", "terse", "--json").json["cases"] == 3


def test_doctor_is_free_and_names_each_remedy(project, server):
    healthy = project.cli("doctor")
    assert healthy.code == 0 and "(Claude Code)" in healthy.out and "From ANTHROPIC_API_KEY" in healthy.out
    del project.env["ANTHROPIC_API_KEY"]
    project.env |= {"SKILL_EVAL_CACHE": str(project.write("file", "")), "PATH": str(project.tmp)}
    ill = project.cli("doctor")
    assert ill.code == 1 and not server.requests and "dummy-key" not in healthy.text
    assert all(remedy in ill.out for remedy in ("Set ANTHROPIC_API_KEY", "Set SKILL_EVAL_CACHE", "WARN  Sandbox"))


def test_the_wheel_holds_all_that_the_api_and_the_commands_need(project, server):
    def python(*arguments, **options):
        return subprocess.run(
            [sys.executable, *arguments], check=True, capture_output=True, text=True, **options
        ).stdout

    site = project.home / "site"
    python("-m", "hatchling", "build", "-t", "wheel", "-d", site)
    zipfile.ZipFile(next(site.glob("*.whl"))).extractall(site)
    project.env["PYTHONPATH"] = str(site)
    project.make()
    server.agent = helped
    script = """import skill_eval as s
results = s.run("terse", trials=1)
print(s.__file__, s.check("terse").cases, results.exit_code(), s.load_results("skills/terse/evals/partial/results.json") == results)"""
    assert python("-c", script, cwd=project.root, env=project.env).split() == [
        str(site / "skill_eval/__init__.py"),
        "1",
        "0",
        "True",
    ]
    assert project.cli("install").code == project.cli("init", "eval").code == 0


def test_help_version_and_completion(project):
    assert project.cli("--version").out.startswith("skill-eval 0.")
    assert "--against REF_OR_PATH" in project.cli("run", "--help").out
    project.env |= {"_SKILL_EVAL_COMPLETE": "complete_bash", "COMP_WORDS": "skill-eval pre", "COMP_CWORD": "1"}
    assert project.cli().out == "precommit\n"
