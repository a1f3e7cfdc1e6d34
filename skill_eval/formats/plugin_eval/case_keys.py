"""The keys of a `claude plugin eval` case, in case.yaml and in the frontmatter of prompt.md."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field

from skill_eval.core.record import Record


class StrictRecord(Record):
    """A record that converts no value to another type."""

    model_config = ConfigDict(strict=True)


class AboutKeys(StrictRecord):
    """The keys at the top of case.yaml."""

    schema_version: Annotated[str, Field(pattern=r"^1(\.\d+)?$")] = "1.1"
    name: str = ""
    description: str = ""
    expected_outcome: str = ""
    tags: list[str] = []
    plugins: list[str] = []
    runs: Annotated[int, Field(ge=1, le=50)] = 3


class ExecutionKeys(StrictRecord):
    """The keys under `execution` in case.yaml."""

    prompt: str = ""
    model: str | None = None
    max_turns: Annotated[int, Field(ge=1, le=200)] = 10
    timeout_seconds: Annotated[int, Field(ge=1, le=3600)] = 300
    allowed_tools: list[str] = []
    disallowed_tools: list[str] = []
    append_system_prompt: str = ""
    env: dict[str, str] = {}
    artifact_publish: bool = False
    growthbook_overrides: dict[str, Any] = {}


class ContextKeys(StrictRecord):
    """The keys under `context` in case.yaml."""

    scaffold_script: str | None = None
    history_file: str | None = None
    add_dirs: list[str] = []


class PromptKeys(AboutKeys, ExecutionKeys):
    """The keys of prompt.md."""


SECTIONS: dict[str, type[StrictRecord]] = {"execution": ExecutionKeys, "context": ContextKeys}
