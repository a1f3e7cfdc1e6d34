"""How a worker process is started for Claude Code."""

from skill_eval.agents.claude_code.access import Access, cli_version, private_paths
from skill_eval.core.record import Record
from skill_eval.execution.worker_config import WorkerSpec


class SessionOptions(Record):
    """What the sessions in a worker process have to know of the user's access."""

    secret_variables: tuple[str, ...]
    helpers: dict[str, str]
    listing_fraction: float | None
    is_priced: bool


def worker_spec(access: Access | None = None, is_priced: bool = True) -> WorkerSpec:
    """Without an `access`, this machine's own credentials are used, as they are on a cluster's worker."""
    access = access or Access.from_environment()
    options = SessionOptions(
        secret_variables=tuple(access.credentials),
        helpers=access.helpers,
        listing_fraction=access.listing_fraction,
        is_priced=is_priced,
    )
    return WorkerSpec(
        sessions="skill_eval.agents.claude_code.session:SessionFactory",
        options=options.model_dump(),
        environment=access.environment,
        private_paths=private_paths(),
        release=f"Claude Code {cli_version()}",
    )
