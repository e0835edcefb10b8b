"""Unpacks what a release stored, and compares answers with those that it gave."""

import io
import json
import zipfile
from pathlib import Path

import pytest

FORMAT_1 = Path(__file__).parent / "format-1"


def archive(name):
    return FORMAT_1 / f"simulated-{name}.zip"


def answers_in(name):
    with zipfile.ZipFile(archive(name)) as packed:
        return json.loads(packed.read("answers.json"))


def unpack(name, folder):
    """Gives the recorded answers."""
    with zipfile.ZipFile(archive(name)) as packed:
        files = io.BytesIO(packed.read("files.zip"))
    with zipfile.ZipFile(files) as packed:
        packed.extractall(folder)
    return answers_in(name)


def plain(rows):
    """A frame as JSON holds it, without the reasons, whose wording is free to change."""
    return json.loads(json.dumps(rows.drop("reason", strict=False).to_dicts(), default=str))


def rows_in_range(recorded):
    """How many answers come before a tag leaves its range, which in 0.1.0 never grew."""
    is_out = [isinstance(row, dict) and row.get("status") == "out-of-range" for row in recorded]
    return [*is_out, True].index(True)


def assert_agrees(found, recorded, place="answer", rtol=1e-6):
    """All that was recorded is there. New keys may have been added."""
    if isinstance(recorded, dict):
        assert isinstance(found, dict), f"{place}: {found!r}"
        for key, value in recorded.items():
            assert key in found, f"{place} lacks {key}"
            assert_agrees(found[key], value, f"{place}.{key}", rtol)
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), f"{place}: {len(found)} items, not {len(recorded)}"
        same = rows_in_range(recorded) if rtol else len(recorded)
        for number, pair in enumerate(zip(found[:same], recorded, strict=False)):
            assert_agrees(*pair, f"{place}[{number}]", rtol)
        for ours, theirs in zip(found[same:], recorded[same:], strict=True):
            if theirs.get("estimate") is not None:
                assert abs(ours["estimate"] - theirs["estimate"]) <= theirs["high"] - theirs["low"]
    else:
        close = isinstance(recorded, float)
        wanted = pytest.approx(recorded, rel=rtol, abs=rtol / 1000) if close else recorded
        assert found == wanted, f"{place}: {found!r}, not {recorded!r}"
