"""The floor: the suite's agent requests through the SDK alone, with no isolation, grading or report."""

import asyncio
import sys
import tempfile
from pathlib import Path

from claude_agent_sdk import ClaudeAgentOptions, query


async def trial(prompt, with_plugin, slots):
    async with slots:
        with tempfile.TemporaryDirectory() as folder:
            options = ClaudeAgentOptions(
                cwd=folder,
                model="sonnet",
                setting_sources=[],
                system_prompt={"type": "preset", "preset": "claude_code"},
                tools=["Read", "Glob", "Grep", "Skill", "Agent"],
                allowed_tools=["Skill"],
                plugins=[{"type": "local", "path": str(Path.cwd())}] if with_plugin else [],
            )
            async for _ in query(prompt=prompt, options=options):
                pass


async def main(cases, at_once):
    slots = asyncio.Semaphore(at_once)
    await asyncio.gather(
        *(trial(f"greet-guest-{n}", arm, slots) for _ in range(3) for n in range(cases) for arm in (0, 1))
    )


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
