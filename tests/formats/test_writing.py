"""What is added to a native set is read back as it was given, and the rest of the file stays as it was."""

import json
import random
from pathlib import Path

import pytest

from skill_eval.formats.native.scenarios import DRAFT_MARK, parse_scenarios
from skill_eval.formats.native.writing import NewScenario, NewTriggers, with_rows, with_scenarios, with_triggers
from skill_eval.formats.parsing import Notes

OLD = "# Set\n\n## Scenarios\n#### one\n> First.\n## Triggers\n### Should fire\n- Old prompt\n## Notes\nLast line"
PIECES = ["```", "~~~~", "> q", "# h", "### x", "- b", "    code", "", "plain é", "---", "<!-- c", "```yaml setup"]


def cases_of(text):
    notes = Notes()
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    cases = [case for found in parse_scenarios(Path("scenarios.md"), text, notes).values() for case in found]
    assert not notes.errors
    return {case.name: case for case in cases}


def is_within(old, new):
    rest = iter(new)
    return all(character in rest for character in old)


@pytest.mark.parametrize("old", ["", OLD, "\ufeff" + OLD.replace("\n", "\r\n"), "## Triggers\n### Near misses\n- x\n"])
def test_any_text_comes_back_as_text(old):
    rng = random.Random(1)
    for _ in range(40):
        prompt, content, note = ("\n".join(rng.choices(PIECES, k=5)) for _ in range(3))
        scenario = NewScenario(
            "new", [f"a\n{prompt}\nz", "again"], {"a b/c.md": f"{content}\n"}, {"max_turns": 3}, note
        )
        text = with_triggers(with_scenarios(old, [scenario]), [NewTriggers("should_not_fire", {"New": "why"})])
        cases = cases_of(text)
        assert cases["new"].conversation.prompts == tuple(scenario.prompts)
        assert {path: blob.text() for path, blob in cases["new"].environment.files.items()} == scenario.files
        assert cases["new"].limits.max_turns == 3
        assert cases["should-not-fire-1"].conversation.prompts == ("New",)
        assert {name: cases[name] for name in cases_of(old)} == cases_of(old)
        assert is_within(old, text)
        assert ("\r\n" in old) == ("\n" not in text.replace("\r\n", ""))


@pytest.mark.parametrize("mark", [DRAFT_MARK, "model-drafted:", "**Model-drafted**:"])
def test_the_mark_covers_its_own_scenario_or_group_alone(mark):
    text = with_scenarios(OLD, [NewScenario("marked", ["a"], note="MARK"), NewScenario("plain", [f"{mark} b"])])
    groups = [NewTriggers("should_fire", {"c": ""}, note="MARK"), NewTriggers("near_miss", {"d": ""})]
    cases = cases_of(with_triggers(text, groups).replace("MARK", f"{mark} read it."))
    assert [name for name, case in cases.items() if case.is_drafted] == ["marked", "should-fire-2"]


@pytest.mark.parametrize(
    "old",
    ["", '{"checklist": []}', '\ufeff{"context": "a ] \\" [",\r\n "checklist": [{"name": "]"}\r\n], "type": "x"}'],
)
def test_rows_go_after_the_last_one(old):
    text = with_rows(old, [{"name": "a"}, {"name": "b"}])
    before = json.loads(old.removeprefix("\ufeff") or '{"checklist": []}')
    rows = [*before["checklist"], {"name": "a"}, {"name": "b"}]
    assert json.loads(text.removeprefix("\ufeff")) == before | {"checklist": rows}
    assert is_within(old, text)
