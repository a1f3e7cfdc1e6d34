"""Fetch what `--local` needs: the Ollama program and a model's weights."""

import asyncio
import os
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

from skill_eval.core.errors import UsageError

# The Messages API arrived in 0.14. The "cpu" builds leave out gigabytes of CUDA libraries.
_OLLAMA_SPEC = "ollama >=0.14 cpu*"
_MODEL_FILES = ["*.safetensors", "*.json", "tokenizer.model", "chat_template.jinja"]
_INSTALL_EXTRA = 'Run `pip install ".[local]"` in the skill-eval clone.'


def find_ollama(cache: Path, say: Callable[[str], None]) -> Path:
    """Return the Ollama on PATH, or else the one in `cache`, installing it if needed."""
    if on_path := shutil.which("ollama"):
        return Path(on_path).absolute()
    prefix = cache / "ollama"
    # Conda packages embed their prefix, so the folder cannot be built elsewhere and renamed into place.
    complete = prefix / ".complete"
    if complete.exists() and (program := _program_in(prefix)):
        return program
    say("Installing Ollama from conda-forge (first run only)")
    shutil.rmtree(prefix, ignore_errors=True)
    _install(prefix, cache / "conda")
    if not (program := _program_in(prefix)):
        raise UsageError(f"The package in {prefix} has no ollama program. Install Ollama on your PATH.")
    complete.touch()
    return program


def download_weights(model: str, folder: Path) -> None:
    """Download the files that Ollama imports, going on from whatever `folder` already holds."""
    try:
        from huggingface_hub import hf_hub_download, model_info
        from huggingface_hub.utils.tqdm import disable_progress_bars
    except ImportError as error:
        raise UsageError(f"--local needs huggingface_hub to download {model}. {_INSTALL_EXTRA}") from error
    disable_progress_bars()
    try:
        # snapshot_download would ask for a tree listing, which not every mirror of the hub has.
        found = model_info(model)
        for name in (file.rfilename for file in found.siblings or ()):
            # Subfolders hold other exports of the same weights, often several gigabytes of them.
            if "/" not in name and any(fnmatchcase(name, pattern) for pattern in _MODEL_FILES):
                hf_hub_download(model, name, revision=found.sha, local_dir=folder)
    except Exception as error:  # The hub raises its HTTP client's errors too, which share no base class.
        raise UsageError(
            f"Could not download {model} from huggingface.co: {error}\n"
            "Check the name and your connection, or give --local a folder of safetensors."
        ) from error


def _program_in(prefix: Path) -> Path | None:
    folders = ["Library/bin", "bin", "Scripts"] if sys.platform == "win32" else ["bin"]
    found = shutil.which("ollama", path=os.pathsep.join(str(prefix / folder) for folder in folders))
    return Path(found) if found else None


def _install(prefix: Path, downloads: Path) -> None:
    try:
        import rattler
    except ImportError as error:
        raise UsageError(f"--local needs py-rattler to install Ollama. {_INSTALL_EXTRA}") from error

    async def solve_and_link() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [_OLLAMA_SPEC],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    try:
        # A thread of its own, because the caller may already be inside an event loop.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, solve_and_link()).result()
    except Exception as error:  # Rattler's errors share no base class.
        raise UsageError(
            f"Could not install Ollama from conda-forge: {error}\n"
            "Check your connection, or install Ollama 0.14 or later on your PATH."
        ) from error
