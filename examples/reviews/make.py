"""Builds a small project to try `review` and `replay` in: python examples/reviews/make.py NEW_FOLDER"""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

HERE = Path(__file__).parent
REPO = "example/shop"
# A fixed author and date give the same commits on every machine.
IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "example"), ("EMAIL", "example@example.com"), ("DATE", "2026-01-01T00:00:00Z"))
}
FIRST_PROMPT = "Review the change for defects. Look for input that reaches a query unchecked.\n"
SECOND_PROMPT = FIRST_PROMPT + "Check that whoever changes a record is allowed to.\n"


def commit(root: Path, title: str, files: dict[str, str], tag: str = "") -> str:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    env = os.environ | IDENTITY | {"GIT_CONFIG_GLOBAL": os.devnull}
    steps = [["init", "-q", "-b", "main"]] * (not (root / ".git").exists())
    for step in [*steps, ["add", "-A"], ["commit", "-q", "-m", title], *[["tag", tag]] * bool(tag)]:
        subprocess.run(["git", *step], cwd=root, env=env, check=True)
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=root, text=True).strip()


def build(root: Path) -> None:
    history = yaml.safe_load((HERE / "changes.yml").read_text(encoding="utf-8"))
    base, entries, files = commit(root, "Start the shop", history["start"]), [], {}
    for pr, change in enumerate(history["changes"], start=1):
        sha = commit(root, change["title"], {change["file"]: change["content"]})
        defects = []
        if "defect" in change:
            defects = [
                {
                    "id": "D1",
                    "description": change["defect"],
                    "severity": change["severity"],
                    "location": change["file"],
                }
            ]
            fixture = {"id": change["id"], "source_repo": REPO, "base_sha": base, "reviewed_sha": sha}
            files[f"evals/fixtures/{change['id']}.yml"] = yaml.safe_dump(
                fixture | {"title": change["title"], "defect": change["defect"]}
            )
        base = commit(root, f"Mend {change['file']}", {change["file"]: change["fixed"]}) if defects else sha
        entries.append(
            {
                "id": change["id"],
                "pr": pr,
                "repo": REPO,
                "commit": sha,
                "diff_range": f"{sha}~1..{sha}",
                "oracle": {
                    "source": "confirmed_fix" if defects else "no_contradiction",
                    "established_by": "Planted; model-labelled.",
                },
                "ground_truth_defects": defects,
                "recorded_verdict": {
                    "verdict": "APPROVED",
                    "was_justified": change.get("severity") not in ("BLOCKING", "HIGH"),
                },
            }
        )
    files |= {
        ".claude/agents/reviewer.md": (HERE / "reviewer.md").read_text(encoding="utf-8"),
        "docs/eval-agents/corpus/reviewer.json": json.dumps(
            {"agent": "reviewer", "schema_version": 1, "entries": entries}, indent=2
        ),
        "evals/repos.yml": yaml.safe_dump({"repos": {REPO: {"url": "..", "layers": ["prompts/universal"]}}}),
        "prompts/universal.md": FIRST_PROMPT,
    }
    commit(root, "Add the reviewer, its corpus and the fixtures", files, tag="before")
    commit(root, "Have the review check permissions", {"prompts/universal.md": SECOND_PROMPT})


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Name a folder that does not exist yet.")
    build(Path(sys.argv[1]))
    print(f"In {sys.argv[1]}, try:\n  skill-eval review reviewer\n  skill-eval replay evals --ref before --ref main")
