"""The kinds of eval, by name. Each is imported when it is first used."""

from pkgutil import resolve_name

from skill_eval.core.results import Results
from skill_eval.core.suite import DEFAULT_KIND, Suite
from skill_eval.kinds.base import Kind

KINDS = {
    "skill": "skill_eval.kinds.skill.kind:SkillEval",
    "review": "skill_eval.kinds.review.kind:Review",
    "replay": "skill_eval.kinds.replay.kind:Replay",
}


def kind_of(suite: Suite) -> Kind:
    return _kind_named(suite.kind)


def kind_of_results(results: Results) -> Kind:
    """The kind of eval that gave these results.

    They have no key for it. Every kind but the default one saves its figures in `technical`, under its own name.
    """
    for name in KINDS:
        if name != DEFAULT_KIND and getattr(results.technical, name) is not None:
            return _kind_named(name)
    return _kind_named(DEFAULT_KIND)


def every_kind() -> dict[str, Kind]:
    return {name: _kind_named(name) for name in KINDS}


def _kind_named(name: str) -> Kind:
    kind: Kind = resolve_name(KINDS[name])()
    return kind
