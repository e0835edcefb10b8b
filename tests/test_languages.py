"""What follows the language, and what must stay the same in all of them."""

import tomllib

import polars as pl
import pytest
from languages import english_in
from made_up import call, changed, job_of, plant, run
from rich.cells import cell_len

import sublance
from sublance.base.languages import _, in_english, in_language
from sublance.report.summary import aligned, number, signed

FRAME = plant(160, minutes=60).with_columns(serial=pl.int_range(160), steady=1.0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds what one fit, with a joined table and a mistyped result, wrote in each language."""
    folder = tmp_path_factory.mktemp("languages")
    changed(FRAME, "y", 120, 45.0).drop("b", "c")[:140].write_csv(folder / "lab.csv")
    plant(640, minutes=15).select("time", "b").write_csv(folder / "tags.csv")
    changed(FRAME, "a", 150, 5000.0).drop("b", "c")[140:].write_csv(folder / "new.csv")
    for language in ("en", "zh", "ru"):
        words = (
            f"fit lab.csv tags.csv --target y --inputs a,b --model ridge --json --lang {language}"
        )
        files = f"--out {language}.sensor --write-config {language}.toml"
        printed = call(folder, *words.split(), *files.split()).stdout
        (folder / f"{language}.json").write_text(printed, "utf-8")
    return folder


@pytest.mark.parametrize("language", ["zh", "ru"])
def test_the_sensor_the_json_and_the_options_do_not_depend_on_the_language(folder, language):
    for suffix in (".sensor", ".json"):
        assert (folder / f"{language}{suffix}").read_bytes() == (
            folder / f"en{suffix}"
        ).read_bytes()
    config, english = ((folder / f"{name}.toml").read_text("utf-8") for name in (language, "en"))
    assert tomllib.loads(config) == tomllib.loads(english)
    assert not english_in(config)


def test_reasons_come_in_the_readers_language_whatever_the_fits_was(folder):
    def predicted(language):
        done = call(folder, "predict", "zh.sensor", "new.csv", "tags.csv", "--lang", language)
        return pl.read_csv(done.stdout.encode())

    english, russian = predicted("en"), predicted("ru")
    assert russian.drop("reason").equals(english.drop("reason"))
    assert "out of range" in english["reason"][10]
    assert "диапазон" in russian["reason"][10]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("fit lab.csv --targte y --lang zh", "没有 '--targte' 这个选项。是否指 '--target'？"),
        ("fit lab.csv --lang=zh --seed one", "--seed：应为整数。"),
        ("--lang ru fit lab.csv --target", "Для --target нужно значение."),
        ("what-if zh.sensor --lang ru", "Нужно указать --change."),
        ("--lang zh fitt", "请指定以下命令之一："),
        ("fit lab.csv --target y --seed -1 --lang zh", "--seed 不能为 -1：应不小于 0。随机"),
        ("fit lab.csv --target y --when a> --lang ru", "в конце ожидается столбец или число"),
        ("predict lost.sensor new.csv --lang zh", "无法读取 lost.sensor：文件或文件夹不存在。"),
    ],
)
def test_a_refusal_is_one_line_in_the_language(folder, words, expected):
    [line] = call(folder, *words.split(), fails=True).stderr.splitlines()
    assert expected in line
    assert not english_in(line)


def test_the_environment_gives_the_language_unless_one_is_typed(folder, monkeypatch):
    monkeypatch.setenv("SUBLANCE_LANG", "zh")
    done = run(folder, "fit", "--nothing", fails=True)
    assert (done.returncode, done.stderr[:3]) == (2, "错误：")
    assert call(folder, "--lang", "ru", "fit", fails=True).stderr.startswith("Ошибка: ")


def test_python_programs_set_the_language_and_an_unknown_one_is_refused():
    try:
        sublance.set_language("ru")
        with pytest.raises(sublance.SublanceError, match="Доступны: en, zh, ru"):
            sublance.set_language("de")
    finally:
        sublance.set_language("en")


def test_russian_parts_thousands_by_a_space_and_json_gets_the_comma_back():
    with in_language("ru"):
        message = _("{count:,} of {size} in {name}", count=1200, size=signed(12345.6), name="a,000")
        assert (message, number(0.5)) == ("1\xa0200 of +12\xa0346 in a,000", "0.5000")
    assert in_english(message) == "1,200 of +12,346 in a,000"


def test_a_table_with_chinese_lines_up_in_a_terminal():
    lines = aligned([["", "均方根误差", "r"], ["模型", "0.1", "0.95"], ["Mean", "0.25", "-"]])
    assert {cell_len(line) for line in lines} == {22}


def test_the_notes_on_joins_and_columns_hold_no_english():
    heats = FRAME.with_columns(heat=pl.int_range(160), copy=2 * pl.col("y"))
    recipe = pl.DataFrame({"heat": [*range(2, 160), 5, 900], "ore": plant(160, 1)["a"]})
    with in_language("zh"):
        job = job_of([heats, recipe], key="heat", exclude="2026-01-14..2026-01-14", ignore="c")
    assert len(job.notes) >= 3
    assert len(job.left_out) >= 3
    assert not english_in("\n".join([*job.notes, *job.left_out.values()]))
