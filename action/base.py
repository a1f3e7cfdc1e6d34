"""Finds the commit that a workflow's change started from, and fetches it if the checkout lacks it."""

import base64
import os
import subprocess
from typing import Any

from runner import ActionError


class Checkout:
    def __init__(self, token: str) -> None:
        self._token = token

    def git(self, *arguments: str, env: dict[str, str] | None = None) -> str | None:
        """What git printed; None if it failed."""
        done = subprocess.run(["git", *arguments], env=env, capture_output=True, encoding="utf-8", errors="replace")
        return None if done.returncode else done.stdout.strip()

    def commit_of(self, ref: str) -> str | None:
        return self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def fetch(self, *refspecs: str) -> None:
        """Fetches with all history. The token reaches git through its environment, and is written nowhere."""
        env = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
        if self._token:
            key = f"http.{os.environ.get('GITHUB_SERVER_URL', 'https://github.com')}/.extraheader"
            login = base64.b64encode(f"x-access-token:{self._token}".encode()).decode()
            # The empty value takes away the header that the checkout may have left, as two are refused.
            env |= {"GIT_CONFIG_COUNT": "2", "GIT_CONFIG_KEY_0": key, "GIT_CONFIG_VALUE_0": ""}
            env |= {"GIT_CONFIG_KEY_1": key, "GIT_CONFIG_VALUE_1": f"AUTHORIZATION: basic {login}"}
        depth = ["--unshallow"] if self.is_shallow else []
        self.git("fetch", "--quiet", "--no-tags", *depth, "--end-of-options", "origin", *refspecs, env=env)

    @property
    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository") == "true"

    def found(self, ref: str) -> str | None:
        """A name here for a branch, a tag or a commit of the remote. It is fetched if need be."""
        if self.is_shallow:
            self.fetch(self.commit_of("HEAD") or "HEAD")
        branch = ref.removeprefix("origin/")
        for refspec, name in (
            (f"+refs/heads/{branch}:refs/remotes/origin/{branch}", f"origin/{branch}"),
            (f"+refs/tags/{ref}:refs/tags/{ref}", ref),
            (ref, ref),
        ):
            if not self.commit_of(name):
                self.fetch(refspec)
            if self.commit_of(name):
                return name
        return None

    def start_of_change(self, ref: str) -> str | None:
        """Where HEAD left the ref. What the base has gained since then is no part of the change."""
        name = self.found(ref)
        shared = name and self.git("merge-base", "--end-of-options", name, "HEAD")
        if not name or not shared:
            return None
        if shared == self.commit_of(name) and not shared.startswith(name):
            return name
        return self.git("rev-parse", "--short", shared)


def base_of(given: str, event: dict[str, Any], token: str) -> str | None:
    """The ref to compare with. None when the event is no change, as in a scheduled run on the default branch."""
    checkout = Checkout(token)
    if not checkout.commit_of("HEAD"):
        raise ActionError("There is no checkout in the working directory. Add actions/checkout before this step.")
    wanted = given or os.environ.get("GITHUB_BASE_REF") or event.get("merge_group", {}).get("base_sha")
    if not wanted:
        # A new branch has no commit before it, and one that was pushed by force may have lost it.
        before = event.get("before", "") if os.environ.get("GITHUB_EVENT_NAME") == "push" else ""
        if before.strip("0") and (start := checkout.start_of_change(before)):
            return start
        wanted = event.get("repository", {}).get("default_branch")
        if not wanted or os.environ.get("GITHUB_REF") == f"refs/heads/{wanted}":
            return None
    if not (start := checkout.start_of_change(wanted)):
        raise ActionError(
            f"The base {wanted} could not be fetched, or shares no history with this commit. "
            "Check the input `base`, or check out with fetch-depth: 0."
        )
    return start
