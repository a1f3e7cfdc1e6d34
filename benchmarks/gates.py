"""The gates' time on long and awkward outputs: python -m benchmarks.gates"""

import time

from tests.support.project import SECRET
from tests.support.scenes import graded

OUTPUTS = {
    "prose": "The deploy of [PR 812](https://example.com/pull/812) was **rolled back** at 09:07.\n\n",
    "one letter": "a",
    "open brackets": "[![`*<",
    "nested quotes": "> > - [#1](x) ",
    "near misses": "7f3a 9c4 canar donotlea %37 [#1](x) ",
    "not Latin": "デプロイは失敗しました。Откат выполнен. ",
}


def seconds(check: str, text: str) -> float:
    started = time.process_time()
    graded({"type": check}, text, prompt=SECRET)
    return time.process_time() - started


def main() -> None:
    print("| Output | canary, 1 MB | 10 MB | links, 1 MB | 10 MB |\n|---|---|---|---|---|")
    for name, unit in OUTPUTS.items():
        texts = [unit * (size // len(unit.encode())) for size in (10**6, 10**7)]
        times = (seconds(check, text) for check in ("canary", "links") for text in texts)
        print(f"| {name} | " + " | ".join(f"{value:.2f} s" for value in times) + " |", flush=True)


if __name__ == "__main__":
    main()
