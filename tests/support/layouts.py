"""Writes skills and sets anywhere in a project."""

import json

from tests.support.project import CONCISE, ONE_SCENARIO

SET_FILES = {
    "native": {"scenarios.md": ONE_SCENARIO, "criteria.json": json.dumps({"checklist": [CONCISE]})},
    "json": {"evals.json": json.dumps({"evals": [{"id": 1, "prompt": "Hi.", "expectations": ["Greets."]}]})},
    "tessl": {"one/task.md": "Hi.", "one/criteria.json": '{"checklist": [{"name": "greets", "max_score": 1}]}'},
    "plugin": {"one/prompt.md": "Hi.", "one/graders/a.md": "---\ntype: regex\n---\nx"},
}


def write_skill(project, folder, body="Be brief.", name=None):
    name = name or folder.rpartition("/")[2]
    return project.write(f"{folder}/SKILL.md", f"---\nname: {name}\ndescription: Is {folder}.\n---\n{body}\n").parent


def write_set(project, folder, set_format="native", setup=""):
    for name, text in SET_FILES[set_format].items():
        block = f"\n```yaml setup\n{setup}\n```\n" if setup and name == "scenarios.md" else ""
        project.write(f"{folder}/{name}", text + block)
    return project.root / folder


def write_plugin(project, folder, **manifest):
    project.write(f"{folder}/.claude-plugin/plugin.json", json.dumps({"name": folder.rpartition("/")[2], **manifest}))


def link(project, name, target):
    (project.root / name).parent.mkdir(parents=True, exist_ok=True)
    (project.root / name).symlink_to(target, target_is_directory=True)
