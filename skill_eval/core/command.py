"""A skill-eval command line as a value, so that a message can print one that runs as it is printed."""

import glob
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

PERMISSIONS = ("allow_tools", "sandbox", "trust", "trust_plugin", "scaffold", "allow_real_servers", "mocks")
FILTERS = ("only", "case", "tag")

_SET = ("evals", "eval_dir")
_AGENTS_OWN = ("model", "judge_model", "effort")
_MODELS = (*_AGENTS_OWN, "local")
_ARMS = ("against", "compare_edits", "settle")
_LOADING = ("load", "project_rules")
_SPENDING = ("max_cost_usd", "reuse")
_AGENTS_SPENDING = ("max_cost_usd", "max_tokens", "reuse")
_SOME_PERMISSIONS = ("allow_tools", "sandbox", "trust", "scaffold", "allow_real_servers")
_TRIALS = (*_SET, "agent", *_MODELS, "trials", *_LOADING, *PERMISSIONS, "disallow_tools")
_DRAFTING = ("model", "judge_model", "local", "allow_tools", "sandbox", "trust")
_REPLAY = ("ref", "baseline", "update_baseline", "repos", "prompts", "git_history", "sandbox", "settle")
OPTIONS_OF: Mapping[str, tuple[str, ...]] = {
    "run": (*_TRIALS, "ablation", "threshold", *FILTERS, *_ARMS, "noise", *_AGENTS_SPENDING, "strict"),
    "check": (*_TRIALS, "ablation", *FILTERS, *_ARMS, "noise", *_AGENTS_SPENDING),
    "watch": ("evals", "agent", *_MODELS, "trials", *_LOADING, *_SOME_PERMISSIONS, *FILTERS, *_ARMS, *_AGENTS_SPENDING),
    "precommit": ("run", "agent", *_AGENTS_OWN, "trials", *_LOADING, *_SOME_PERMISSIONS, *_ARMS, *_AGENTS_SPENDING),
    "ablate": ("section", *_TRIALS, "case", "tag", *_AGENTS_SPENDING, "dry_run"),
    "tune": ("evals", "rounds", "candidates", "model", "effort", "trials", "project_rules", *_SPENDING, "dry_run"),
    "init": ("evals", "draft", "from_session", "expect", *_DRAFTING, *_SPENDING),
    "calibrate": ("evals", "labelling", "agent", "judge_model", "local", "sandbox", "trust", *_AGENTS_SPENDING),
    "review": ("corpus", "repo", "check_only", *_MODELS, "trials", "case", *_SPENDING),
    "replay": (*_REPLAY, *_MODELS, "trials", "case", *_SPENDING),
    "show": ("evals", "agent", "model", "trial", "failures"),
    "report": ("evals",),
    "export": ("evals", "out", "evidence_only"),
    "prune": (),
    "wait": (),
    "doctor": ("live", "agent", *_AGENTS_OWN, "sandbox", "max_tokens"),
}
"""The options that advice can give each command, in the order in which they are printed."""

REPEATED = ("case", "tag", "against", "ref", "section", "expect")
"""Options whose flag is given once for each value."""
COMMA_SEPARATED = ("allow_tools", "disallow_tools")
WITH_NO_FORM = ("compare_edits", "settle", "project_rules", "scaffold", "sandbox", "strict")
"""Options that have a flag that starts with --no-."""


@dataclass(frozen=True)
class Command:
    """Its text is the whole command, quoted for a shell. It prints only the options that its subcommand takes."""

    name: str
    arguments: tuple[str, ...] = ()
    """The target, and what else is no option."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """By the names that settings have. None leaves one out."""

    def but(self, **options: Any) -> Self:
        """The same command with these options changed. Raises KeyError for one that it does not take."""
        for name, value in options.items():
            if value is not None and name not in OPTIONS_OF[self.name]:
                raise KeyError(f"{self.name} takes no {flag_of(name)}")
        return replace(self, options={**self.options, **options})

    def takes(self, option: str) -> bool:
        return option in OPTIONS_OF.get(self.name, ())

    def without(self, *options: str) -> Self:
        return self.but(**dict.fromkeys(options))

    def unfiltered(self) -> Self:
        return self.without(*FILTERS)

    def on_cases(self, *names: str) -> Self:
        """The same command on just the cases with these names."""
        return self.unfiltered().but(case=tuple(map(glob.escape, names)))

    def allowing(self, *tools: str) -> Self:
        """The same command with these tools granted too."""
        return self.but(allow_tools=tuple(dict.fromkeys([*(self.options.get("allow_tools") or ()), *tools])))

    def to(self, name: str, *more: str, **options: Any) -> Self:
        """Another subcommand on the same target. `more` follows the target."""
        return replace(self, name=name, arguments=(*self.arguments[:1], *more)).but(**options)

    @property
    def flags(self) -> list[str]:
        from skill_eval.core.agent import DEFAULT_AGENT  # it needs pydantic, which --help does not wait for

        names = OPTIONS_OF.get(self.name, ())
        if self.options.get("agent") not in (None, DEFAULT_AGENT) and not self.takes("agent"):
            names = tuple(name for name in names if name not in _AGENTS_OWN)  # it runs on the default agent
        return [word for name in names for word in _words_for(name, self.options.get(name))]

    @property
    def words(self) -> list[str]:
        """What follows the program's name."""
        if any(argument.startswith("-") for argument in self.arguments):
            return [self.name, *self.flags, "--", *self.arguments]
        return [self.name, *self.arguments, *self.flags]

    def __str__(self) -> str:
        return shlex.join(["skill-eval", *self.words])


def flag_of(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _words_for(option: str, value: Any) -> Iterator[str]:
    flag = flag_of(option)
    if value is None or value == ():
        return
    if value is False:
        yield from [flag_of(f"no_{option}")] if option in WITH_NO_FORM else []
    elif value is True:
        yield from [flag] if option != "sandbox" else []
    elif option == "local":
        yield f"{flag}={value}" if value else flag  # its value is optional, so a separate word might be a target
    else:
        for text in _texts_of(option, value):
            yield from [f"{flag}={text}"] if text.startswith("-") else [flag, text]


def _texts_of(option: str, value: Any) -> Sequence[str]:
    if option in COMMA_SEPARATED:
        return [",".join(value)]
    if isinstance(value, tuple | list):
        return [str(each) for each in value]
    return [str(value).removesuffix(".0") if isinstance(value, float) else str(value)]
