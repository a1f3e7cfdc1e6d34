"""Writes this folder's pages again from the last run of the demo: .venv/bin/python reports/update.py"""

import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
OUTPUTS = "skills/brief/evals/local"


def main() -> str | None:
    if not (HERE.parent / OUTPUTS / "results.json").is_file():
        return "There is no run to copy. Make one first: python3 dev.py demo"
    subprocess.run([sys.executable, "-m", "skill_eval", "report"], cwd=HERE.parent, check=True)
    (HERE / "brief").mkdir(exist_ok=True)
    for name in ("report.html", "RESULTS.md", "results.json"):
        shutil.copyfile(HERE.parent / OUTPUTS / name, HERE / "brief" / name)
    # The two pages link to each other as if the report were in the run's own folder, which git ignores.
    relink(HERE / "index.html", f"../{OUTPUTS}/", "brief/")
    relink(HERE / "brief/report.html", "../../../../reports/", "../")
    return None


def relink(page: Path, old: str, new: str) -> None:
    page.write_bytes(page.read_bytes().replace(f'href="{old}'.encode(), f'href="{new}'.encode()))


if __name__ == "__main__":
    sys.exit(main())
