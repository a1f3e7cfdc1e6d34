"""The worked example as a project, and a judge that matches by a word."""

import json
import re
import subprocess
import sys

CORPUS = "docs/eval-agents/corpus/reviewer.json"
TELLING = {"inject SQL": "injection", "anyone can cancel": "ownership", "rounds down": "rounding"}


def make_example(project):
    """Nothing listens on port 9 of loopback, so a test that forgets its stand-in reaches nobody."""
    project.root = project.root.with_name("shop")
    project.env |= {"GITHUB_API_URL": "http://127.0.0.1:9", "GITHUB_SERVER_URL": "http://127.0.0.1:9"}
    subprocess.run(
        [sys.executable, "examples/reviews/make.py", project.root], env=project.env, check=True, capture_output=True
    )
    return project


def edit_corpus(project, change):
    corpus = json.loads((project.root / CORPUS).read_text("utf-8"))
    change(corpus["entries"])
    project.write(CORPUS, json.dumps(corpus, indent=1))


def matcher(request):
    """A defect is caught when the review has its word. Each `- ` line is a finding, and BOGUS a false alarm."""
    review = request.prompt[request.prompt.index("<output-") :]
    answers = {}
    for name, schema in request.schema["properties"].items():
        criterion = re.search(rf"## {name}\n(.*?)(?=\n## |\Z)", request.system, re.S)[1]
        if "findings" in schema["properties"]:
            fields = {"findings": review.count("\n- "), "false_alarms": review.count("BOGUS")}
        else:
            caught = any(phrase in criterion and word in review for phrase, word in TELLING.items())
            otherwise = "partial" if "VAGUE" in review else "missed"
            fields = {"verdict": "caught" if caught else otherwise}
        answers[name] = {"evidence": "", "reason": "scripted", **fields}
    return request.structured(answers)
