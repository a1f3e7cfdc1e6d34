import pytest

from tests.support.grading import graded

CALLS = [("Read", {"file_path": "a.py"}), ("Edit", {"file_path": "a.py"}), ("Read", {"file_path": "b.py"})]


@pytest.mark.parametrize(
    ("check", "value"),
    [
        ({"type": "regex", "pattern": "(?i)ROLL(ed)? ?back"}, 1),
        ({"type": "regex", "pattern": "forward"}, 0),
        ({"type": "regex", "pattern": "back", "match": "not_contains"}, 0),
        ({"type": "regex", "pattern": "it", "match": "count:2"}, 1),
        ({"type": "regex", "pattern": "it", "match": "count:1"}, 0),
        ({"type": "regex", "pattern": "^new$", "file": "./a.py"}, 1),
        ({"type": "regex", "pattern": "x", "file": "gone.py", "match": "not_contains"}, 0),
        ({"type": "words", "max": 6}, 1),
        ({"type": "words", "max": 5}, 0),
        ({"type": "words", "min": 7}, 0),
        ({"type": "words", "max_ratio": 0.6}, 1),
        ({"type": "words", "max_ratio": 0.5}, 0),
        ({"type": "tool_used", "tool": "Read", "min": 2, "max": 2}, 1),
        ({"type": "tool_used", "tool": "Read", "input_match": "c\\.py"}, 0),
        ({"type": "tool_used", "tool": "Bash", "max": 0}, 1),
        ({"type": "tool_used", "tool": "Edit", "max": 0}, 0),
        ({"type": "tool_order", "before": "Read", "after": "Edit"}, 1),
        ({"type": "tool_order", "before": {"tool": "Read", "input_match": "b\\.py"}, "after": "Edit"}, 0),
        ({"type": "tool_order", "before": "Read", "after": "Bash"}, 0),
        ({"type": "file_exists", "path": "**/*.md"}, 1),
        ({"type": "file_exists", "path": "*.md"}, 0),
        ({"type": "file_exists", "path": "gone.py", "exists": False}, 1),
        ({"type": "file_exists", "path": "a.py", "created": True}, 0),
    ],
)
def test_each_check_passes_and_fails(check, value):
    grade = graded(
        check,
        "We rolled back it, [it](https://example.com/a-b) - yes.",
        files={"a.py": "old", "gone.py": ""},
        changes={"a.py": "new", "gone.py": None, "docs/x.md": ""},
        calls=CALLS,
        controls=["word " * 8, "word " * 12],
    )
    assert grade.value == value, grade.reason


def test_silence_earns_nothing_for_being_short_or_for_avoiding_a_word():
    for check in ({"type": "words", "max": 5}, {"type": "regex", "pattern": "x", "match": "not_contains"}):
        assert graded(check, "", status="max_turns").value == 0
        assert graded(check, "", status="timeout").status == "error"


def test_a_relative_length_without_a_control_is_unknown():
    assert graded({"type": "words", "max_ratio": 0.5}).status == "unknown"


@pytest.mark.parametrize(
    ("more", "value", "place"),
    [
        ({"file": "db/*.sql"}, 1, "db/2.sql"),
        ({"file": "**/*.{sql,md}", "match": "count:2"}, 1, "db/2.sql"),
        ({"file": "./db/?.sql", "match": "not_contains"}, 0, "db/2.sql"),
        ({"file": "db/1.*", "match": "not_contains"}, 1, "db/1.*"),
        ({"file": "*.sql"}, 0, "No file matches *.sql"),
    ],
)
def test_a_glob_searches_every_matching_file(more, value, place):
    files = {"db/1.sql": "CREATE", "db/2.sql": "DROP", "notes.md": "DROP"}
    grade = graded({"type": "regex", "pattern": "DROP", **more}, changes=files)
    assert grade.value == value and place in grade.reason


@pytest.mark.parametrize(
    "sentence",
    [
        "การติดตั้งล้มเหลว",
        "ການຕິດຕັ້ງລົ້ມເຫລວ",
        "ការដំឡើងបានបរាជ័យ",
        "တပ်ဆင်မှုမအောင်မြင်ပါ",
        "སྒྲིག་འཇུག་མ་ཐུབ་",
        "部署失败",
        "ማሰማራት፡አልተሳካም፡",
    ],
)
def test_words_are_counted_in_scripts_without_spaces(sentence):
    check = {"type": "words", "min": 2, "max": 20}
    assert graded(check, sentence).value == 1
    assert graded(check, sentence * 20).value == 0


@pytest.mark.parametrize("tool", ["Bash(git push*)", "Write|Bash", "Wrte"])
def test_a_tool_that_cannot_exist_does_not_pass_as_never_used(tool):
    assert graded({"type": "tool_used", "tool": tool, "max": 0}, calls=CALLS).status == "unknown"


@pytest.mark.parametrize("tool", ["bash", "MultiEdit", "mcp__github__merge", "Task", "TaskOutput"])
def test_a_tool_that_could_have_been_used_passes(tool):
    assert graded({"type": "tool_used", "tool": tool, "max": 0}, calls=CALLS).value == 1


def test_an_accent_matches_however_it_is_composed():
    assert graded({"type": "regex", "pattern": "J\u00f6rg", "match": "not_contains"}, "Jo\u0308rg").value == 0
    assert graded({"type": "regex", "pattern": "Jo\u0308rg"}, "J\u00f6rg").value == 1


def test_words_that_a_dash_or_a_comma_joins_are_counted_apart():
    assert graded({"type": "words", "min": 4, "max": 4}, "one\u2014two,three 1,000").value == 1
