"""Every released command, flag, setting and API name still exists."""

import pytest

import skill_eval
from tests.released.freeze import interface
from tests.released.frozen import frozen

RELEASED = frozen("interface")


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_keeps_its_flags_and_their_kinds(command):
    assert RELEASED["commands"][command].items() <= interface()["commands"][command].items()


@pytest.mark.parametrize("part", ["settings", "api", "forecast"])
def test_no_name_is_gone(part):
    assert set(RELEASED[part]) <= set(interface()[part])


def test_every_api_name_can_be_imported():
    assert all(getattr(skill_eval, name) for name in RELEASED["api"])
