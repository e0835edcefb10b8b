"""Sets sublance up in .venv beside this file, then runs a task. It needs only Python.

python run.py demo     the whole job on a simulated furnace, into ./demo
python run.py test     the tests; further words go to pytest, as in: test -m slow
python run.py check    ruff, mypy and the import rules
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
TASKS = {
    "demo": [["sublance", "demo"]],
    "test": [["pytest", "-q", "-n", "2", "--dist", "worksteal"]],
    "check": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]],
}


def call(tool: str, *arguments: str) -> None:
    if status := subprocess.call([TOOLS / tool, *arguments], cwd=ROOT):
        sys.exit(status)


def install(wanted: str) -> None:
    """Install at the pinned versions, unless that has been done since they last changed."""
    pins = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    done = TOOLS.parent / f"installed-{hashlib.sha256(pins + wanted.encode()).hexdigest()[:12]}"
    if not done.exists():
        print("Setting up .venv. The first time, this takes a minute or two.", flush=True)
        if not TOOLS.exists():
            venv.create(TOOLS.parent, with_pip=True)
        call("python", "-m", "pip", "install", "-q", "-c", "constraints.txt", "-e", wanted)
        done.touch()


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("sublance needs Python 3.11 or later.")
    task, *more = sys.argv[1:] or [""]
    if task not in TASKS:
        sys.exit(__doc__)
    install("." if task == "demo" else ".[test]")
    for command in TASKS[task]:
        call(*command, *more)


if __name__ == "__main__":
    main()
