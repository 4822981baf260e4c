"""Print every speed figure beside its peer's: ``python benchmarks/run.py [TOPIC ...]``.

The peers are installed with uv into environments of their own. Exits with 1 if a target is missed.
"""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

TOPICS = (
    "store",
    "capture",
    "gate",
    "check",
    "network",
    "analysis",
    "report",
    "readers",
    "options",
)


def main(topics: list[str]) -> int:
    if unknown := set(topics) - set(TOPICS):
        raise SystemExit(f"No such topic: {', '.join(unknown)}. Topics: {', '.join(TOPICS)}.")
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    failures = 0
    for topic in topics or TOPICS:
        print(
            f"\n### {topic}\n\n| Job | Ours | Peer | Ratio | Target |\n{'| --- ' * 5}|", flush=True
        )
        # A process each, so that no topic inherits another's memory or caches.
        code = f"import harness, {topic}; raise SystemExit(not harness.show({topic}.measure()))"
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=Path(__file__).parent, env=environment
        )
        failures += done.returncode != 0
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
