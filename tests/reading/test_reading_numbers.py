import numpy as np
import pytest

from sublance.base.errors import SublanceError
from sublance.io.reading import (
    ReadOptions,
    find_missing_codes,
    missing_codes,
    parse_missing,
    read_tables,
)


def column(*cells):
    return "n;x\n" + "".join(f"{at};{cell}\n" for at, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1\xa0234,5", "2 000", "1'000,5"], [1234.5, 2000, 1000.5]),
        (["0,45", "1,234"], [0.45, 1.234]),
        (["0,45", "1.234", "0.5"], [0.45, 1.234, 0.5]),
        (["0.45", "1,234"], [0.45, 1.234]),
        (["950.5", "1,020"], [950.5, 1020]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["１２．５", "−3", "1,5E-3", "'7"], [12.5, -3, 0.0015, 7]),
        (["12%", "1,5 %"], [12, 1.5]),
        (["TRUE", "false"], [1, 0]),
        (["1", "2", "3", "about 4", "5 t", "1e999"], [1, 2, 3, None, None, None]),
        (["0.5", "0.7", "Сбой АЦП", "Сбой АЦП", "Сбой АЦП"], [0.5, 0.7, None, None, None]),
        (["0012", "1200"], ["0012", "1200"]),
        (["12345678901234567890"], ["12345678901234567890"]),
        (["Q235", "45", "Q345"], ["Q235", "45", "Q345"]),
        (["7A01", "7E02", "7B03"], ["7A01", "7E02", "7B03"]),
    ],
)
def test_cells_mean_what_their_writer_meant(read, cells, values):
    assert read(column(*cells)).frame["x"].to_list() == values


def test_a_lone_comma_is_asked_about_unless_something_settles_it(read):
    text = column("1,234", "2,345")
    with pytest.raises(SublanceError, match=r"row 2: '1,234'.*--decimal"):
        read(text)
    assert read(text, decimal="point").frame["x"][0] == 1234
    assert read(text, decimal="comma").frame["x"][0] == 1.234
    assert read(text, ReadOptions(decimal=",")).frame["x"][0] == 1.234
    assert read("a;x\n0,5;1,234\n").frame["x"][0] == 1.234
    with pytest.raises(SublanceError, match="--decimal"):  # the earlier file was of another kind
        read(text, ReadOptions(decimal=".", separator=","))


def test_a_file_with_points_reads_after_one_with_commas(read):
    earlier = read("a;x\n0,5;1,234\n").decided
    assert read("a,x\n1.125,1.234\n", earlier).frame.rows() == [(1.125, 1.234)]


def test_late_words_are_counted_by_word_and_row(read):
    table = read(column(*["0.5"] * 1200, '"0.45"', "Bad Input", "<0.005", "Bad Input", "NaN"))
    assert table.frame["x"][1200:].to_list() == [0.45, None, 0.0025, None, None]
    assert table.rejected["x"] == {"Bad Input": (2, 1203), "<0.005": (1, 1204), "NaN": (1, 1206)}


def test_text_stays_as_written_when_ordered_or_decided_earlier(read):
    assert read(column("1.50", "12"), text=["X"]).frame["x"].to_list() == ["1.50", "12"]
    later = read(column("45", "0,5"), read(column("Q235", "Q345")).decided)
    assert later.frame["x"].to_list() == ["45", "0,5"]
    assert later.numbers("x").tolist() == [45, 0.5]


RANDOM = np.random.default_rng(0)
TEMPERATURE = RANDOM.normal(1650, 25, 500).round()


@pytest.mark.parametrize(
    ("real", "planted", "codes"),
    [
        (TEMPERATURE, [0] * 30 + [9999, -999], [-999, 0, 9999]),
        (TEMPERATURE, [16500, 9999], [9999]),  # beside a slip of the finger
        (RANDOM.lognormal(5, 1, 500), [-200] * 600, [-200]),
        (RANDOM.normal(0, 10, 500), [-9999, 0], [-9999]),
        (RANDOM.normal(1450, 120, 500).round(), [0] * 40, []),  # an addition
        (np.tile([88.0, 132.0], 200), [0] * 40, []),  # fixed doses
        (np.tile([500.0, 0.0], 200), [999], []),
        (RANDOM.normal(1000, 30, 500).round(), [999, 1000], []),
        (RANDOM.normal(97, 0.5, 500), [99.9], []),  # purity
        (RANDOM.integers(0, 30, 500), [-1], []),  # a cold day
        (RANDOM.integers(0, 2, 500), [-1], []),  # a direction
        (np.array([np.nan]), [0], []),
    ],
)
def test_codes_are_told_from_real_values(real, planted, codes):
    assert find_missing_codes(np.concatenate([real, planted]).astype(float)) == codes


@pytest.mark.parametrize(
    ("items", "codes"),
    [
        ([], [0]),
        (["-200", "Other=5"], [-200, 0]),
        (["temp=7"], [0, 7]),
        (["-200", "Temp=none"], []),
        (["none", "Temp=7"], [7]),
    ],
)
def test_the_user_adds_to_or_overrules_the_codes(items, codes):
    assert missing_codes("Temp", np.append(TEMPERATURE, 0), parse_missing(items)) == codes


def test_a_code_that_is_no_number_is_refused():
    with pytest.raises(SublanceError, match="--missing"):
        parse_missing(["Temp=cold"])


def test_negatives_in_brackets_or_with_a_trailing_sign(tmp_path):
    (path := tmp_path / "signs.csv").write_text("a,b\n1.5,2.5\n(0.45),0.45-\n2.5,3-\n")
    assert read_tables([path])[0].frame.rows() == [(1.5, 2.5), (-0.45, -0.45), (2.5, -3.0)]
