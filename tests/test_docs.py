"""The manual's examples run, and its links lead somewhere. `sh` and `python` blocks are run."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from made_up import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def marked(page):
    is_long = page.name in ("alumina.md", "methods.md", "quick-start-zh.md", "silicon.md")
    return pytest.param(page, id=page.name, marks=[pytest.mark.slow] if is_long else [])


@pytest.mark.parametrize("page", [marked(page) for page in PAGES if examples(page)])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")  # As a console has it, and no Windows pipe.
    script = ""
    for language, text in examples(page):
        if language == "python":
            script += text
            continue
        for line in filter(str.strip, text.replace("\\\n", " ").splitlines()):
            program, *arguments = shlex.split(line, comments=True)
            assert program == "sublance"
            run(tmp_path, *arguments)
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, encoding="utf-8"
    )
    assert not done.returncode, done.stderr


@every_page
def test_the_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
