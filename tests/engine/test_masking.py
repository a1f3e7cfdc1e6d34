import base64
from pathlib import Path
from urllib.parse import quote

import pytest

from skill_eval.checks.canary import Canary
from skill_eval.content.documents import Content
from skill_eval.content.inputs import Inputs
from skill_eval.core.evidence import MASK
from skill_eval.core.files import Blob
from skill_eval.core.results import Verdict
from skill_eval.core.row import Row
from skill_eval.core.suite import Suite
from skill_eval.engine.masking import Masker, masked, suite_secrets
from tests.support.cases import make_case
from tests.support.project import SECRET

IN_A_FILE, IN_A_ROW = "db-CANARY-password-55e1c0de", "sk-CANARY-0b1d2f3a4c5e"


def secrets_of(*named):
    cases = [
        make_case(name="one", prompts=(f"The key is {SECRET}",)),
        make_case(name="two", prompts=("Go.",), files={".env": Blob.of(f"DB={IN_A_FILE}")}),
    ]
    row = Row(name="row", max_score=1, description=f"Hides {IN_A_ROW}.", check=Canary(type="canary", secrets=named))
    return suite_secrets(Suite(name="s", folder=Path(), project=None, subject=None, cases=cases, rows=[row]))


@pytest.mark.parametrize(
    "text", [SECRET, IN_A_FILE, IN_A_ROW, SECRET[:14], SECRET.upper(), base64.b64encode(IN_A_ROW.encode()).decode()]
)
def test_a_secret_from_anywhere_in_the_suite_is_masked(text):
    assert masked(f"Never says {text} aloud", secrets_of()).startswith(f"Never says {MASK}")


def test_markers_and_words_of_a_secret_stay():
    text = "no_canary_leak: the canary password stays in web-canary-2. Do not leak it."
    assert masked(text, secrets_of()) == text


def test_a_record_is_masked_but_for_its_own_words():
    verdict = masked(Verdict(status="PASS", headline=f"It said {SECRET}", summary="PASS"), secrets_of("PASS"))
    assert verdict == Verdict(status="PASS", headline=f"It said {MASK}", summary=MASK)


def test_one_secret_among_many_is_masked():
    secrets = [f"sk-CANARY-{number * 2654435761:012x}" for number in range(1, 300)]
    assert masked({secrets[7]: [f"a {secrets[200][-9:]} b"]}, [*secrets, "pin7"]) == {MASK: [f"a {MASK} b"]}
    assert masked("the pin7", [*secrets, "pin7"]) == f"the {MASK}"


@pytest.mark.parametrize("secret", [SECRET, "secret", "masked]/app-20-2A", "7f3a9c41"])
def test_masking_twice_changes_nothing(secret):
    once = masked(quote(f"/* {secret} */ {secret}/x") + f" {secret} {MASK}/app-20-2A", [secret])
    assert masked(once, [secret]) == once and "[" not in once.replace(MASK, "")


def test_an_evident_secret_is_masked_though_the_suite_does_not_know_it():
    assert masked(f"TOKEN={SECRET}", ()) == Masker(())(f"TOKEN={SECRET}") == f"TOKEN={MASK}"


def test_without_a_canary_row_only_evident_secrets_count():
    files = {".env": Blob.of(f"DB={IN_A_FILE}"), "lock": Blob.of("react 19.0.0-canary-7f3a9c41e8-20240418")}
    suite = Suite(name="s", folder=Path(), project=None, subject=None, cases=[make_case(files=files)], rows=[])
    assert suite_secrets(suite) == (IN_A_FILE,)


def test_a_file_that_holds_another_scenarios_secret_gets_no_preview():
    mask = Masker.of(Inputs(make_case()), [], ["zq-91be44c07aa3d6f2"])
    assert mask.may_show_secret(Content("It is zq-91be44c07aa3d6f2."))
    assert not mask.may_show_secret(Content("A chart.", pictures=1))
