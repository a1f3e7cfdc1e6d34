"""The floor for Codex, Gemini CLI and OpenCode: the same requests through the SDK or the CLI alone.

There is no isolation, grading or report. Whatever would call the vendor's other servers is turned off.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from skill_eval.agents.registry import profile_of

PROMPT = "Summarise notes.txt."


def set_up(home):
    """Writes each program's settings, as its user would have them."""
    url = os.environ["OPENAI_BASE_URL"]
    codex = [f'model_providers.scripted = {{name = "OpenAI", base_url = "{url}", env_key = "OPENAI_API_KEY"}}']
    codex += [
        'model_provider = "scripted"',
        "analytics.enabled = false",
        "features = {plugins = false, apps = false, api_key_model_discovery = false}",
    ]
    gemini = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
    gemini["general"] = {"enableAutoUpdate": False, "enableAutoUpdateNotification": False}
    opencode = {"enabled_providers": ["openai"], "provider": {"openai": {"options": {"baseURL": url}}}}
    opencode["agent"] = {"title": {"disable": True}}
    files = {".codex/config.toml": "\n".join(codex), ".gemini/settings.json": json.dumps(gemini)}
    for name, text in files.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)
    os.environ.update(GEMINI_CLI_NO_RELAUNCH="true", GEMINI_CLI_TRUST_WORKSPACE="true", npm_config_offline="true")
    os.environ.update({f"OPENCODE_{name}": "1" for name in ("PURE", "DISABLE_MODELS_FETCH", "DISABLE_AUTOUPDATE")})
    os.environ["OPENCODE_CONFIG_CONTENT"] = json.dumps(opencode)


def trial(agent, shared_codex):
    model = profile_of(agent).default_model
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        Path(folder, "notes.txt").write_text("The deploy was rolled back.\n")
        if agent == "codex":
            from openai_codex import Codex, Sandbox

            codex = shared_codex or stack.enter_context(Codex())
            codex.thread_start(cwd=folder, model=model, sandbox=Sandbox.full_access, ephemeral=True).run(PROMPT)
        else:
            command = [agent, *(["-p"] if agent == "gemini" else ["run"]), PROMPT, "-m", model]
            subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, check=True)


def main(agent, trials, at_once, one_process=""):
    set_up(Path.home())
    with ExitStack() as stack, ThreadPoolExecutor(int(at_once)) as pool:
        shared_codex = None
        if one_process:
            from openai_codex import Codex

            shared_codex = stack.enter_context(Codex())
        list(pool.map(lambda _: trial(agent, shared_codex), range(int(trials))))


if __name__ == "__main__":
    main(*sys.argv[1:])
