"""`make bench`, or `make bench ONLY=peers`. docs/performance.md has the figures."""

import os
import subprocess
import sys
from pathlib import Path

PARTS = (
    "peers",
    "scale",
    "filling",
    "dumping",
    "crowded",
    "runner",
    "comparing",
    "reading",
    "importing",
    "curation",
    "panel",
    "playground",
)

if __name__ == "__main__":
    peers_python, *only = sys.argv[1:]
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    for part in only or PARTS:
        print(f"\n== {part}", flush=True)
        subprocess.run(
            [sys.executable, Path(__file__).with_name(f"{part}.py"), *[peers_python] * (part == "peers")],
            env=env,
            check=True,
        )
