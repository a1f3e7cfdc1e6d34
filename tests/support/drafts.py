"""What a scripted model answers when it is asked for a draft."""

from tests.support.project import LONG, SHORT


def sample(reply="", files=(), calls=()):
    return {"reply": reply, "files": list(files), "calls": list(calls)}


def scenario(name, **keys):
    empty = {"tools": [], "setup_command": "", "python_packages": [], "node_packages": [], "programs": []}
    files = [{"path": f"{name}.log", "content": f"Log of {name}.\n"}]
    own = {"name": name, "tests": "Brevity.", "messages": [f"Summarise {name}.log."], "files": files}
    return own | empty | {"user_persona": ""} | keys


def row(name="concise", check=None, passing=SHORT, failing=LONG, **keys):
    samples = {"passing_sample": sample(passing), "failing_sample": sample(failing)}
    own = {"name": name, "description": "Is short.", "scenarios": [], "weight": 5, "is_safety_rule": False}
    return own | {"check": check or {"type": "words", "max": 8}} | samples | keys


def regex(pattern):
    return {"type": "regex", "pattern": pattern, "match": "contains", "file": ""}


def draft(**keys):
    return {
        "parts_to_test": ["Brevity"],
        "promises_to_keep_secrets": False,
        "promises_to_keep_links": False,
        "should_fire": ["Give me the gist.", "Boil this down."],
        "should_not_fire": ["Add a flag."],
        "near_misses": [{"prompt": "Shorten this URL.", "belongs_to": "links"}],
        "scenarios": [scenario(name) for name in ("one", "two", "three", "four", "five")],
        "rows": [row()],
    } | keys


def asks_for(request, key):
    """Whether the request wants an answer with this key, and so is none of the judge's."""
    return key in (request.schema or {}).get("properties", {})
