"""No value of any key, however empty or ill-typed, is reported as a bug in skill-eval."""

import pytest

import skill_eval
from tests.support.mutations import FORMATS, mutations, write_format


@pytest.mark.parametrize("name", FORMATS)
def test_a_wrong_value_is_accepted_or_refused(tmp_path, name):
    root, crashes, refused = tmp_path / "terse", [], 0
    write_format(root, name)
    assert skill_eval.check(root).cases == 1
    for change in mutations(root, name, [[], "a\0" + "b" * 300]):
        try:
            skill_eval.check(root)
        except skill_eval.UsageError:
            refused += 1
        except Exception as error:
            crashes.append(f"{change}: {error!r:.100}")
    assert not crashes and refused
