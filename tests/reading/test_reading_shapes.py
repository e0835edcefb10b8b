"""Headers, separators, encodings and rows that are not data."""

from datetime import datetime

import pytest

from sublance.base.errors import SublanceError
from sublance.io.reading import ReadOptions, read_tables

CLEAN = "Si,Blast,Coal\n0.45,1650,12.5\n0.52,1712,11.25\n0.48,1698,12\n"
HEAD, BODY = CLEAN.split("\n", 1)
ROWS = [(0.45, 1650, 12.5), (0.52, 1712, 11.25), (0.48, 1698, 12)]

SAVED = {
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons and commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "blanks": "Cast log\n" + CLEAN.replace(",", "   "),
    "blanks and commas": CLEAN.replace(",", " ").replace(".", ","),
    "padded quotes": '"Si", "Blast", "Coal"\n' + BODY,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Furnace 3, March\n\n" + CLEAN,
    "padded title": "Furnace 3,,\n,,\n" + CLEAN,
    "details": "Exported,2026-03-14\nRows,3\n" + CLEAN,
    "wide details": "Plant:,North,No. 3\n" + CLEAN,
    "wider details": "Start,2026-01-01,End,2026-02-01\n" + CLEAN,
    "details and a blank line": "Unit,BF3,Shift,A,By,Li\n\n" + CLEAN,
    "comments": "# by the lab, from the log, as is, unchecked\n# more\n" + CLEAN,
    "many details": "".join(f"Setting {i},{i}\n" for i in range(40)) + CLEAN,
    "units": f"{HEAD}\n%,Nm3/min,t/h\n{BODY}",
    "units above": f"%,Nm3/min,t/h\n{CLEAN}",
    "dashes for units": f"{HEAD}\n-,-,-\n{BODY}",
    "descriptions": f"{HEAD}\nSilicon,Wind,Injection\n%,м3/мин,т/ч\n{BODY}",
    "groups": f"Lab,Process,\n{CLEAN}",
    "repeated groups": f"Lab,Process,Process\n{CLEAN}",
    "merged header": f"Si,Process,\n,Blast,Coal\n{BODY}",
    "header again": CLEAN.replace("0.52", f"{HEAD}\n0.52"),
    "header again with a mark": CLEAN.replace("0.52", f"\ufeff{HEAD}\n0.52"),
    "blank rows": CLEAN.replace("\n", "\n \n,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on data": f"{HEAD}\n" + BODY.replace("\n", ",,\n"),
    "totals": CLEAN + "合计,5060,35.75\n平均,1686.7,11.9\n制表：张\n",
    "end-of-file mark": CLEAN + "\x1a",
    "stray last quote": CLEAN + '"',
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, way):
    table = read(SAVED[way])
    assert (table.frame.columns, table.frame.rows()) == (["Si", "Blast", "Coal"], ROWS)
    assert not table.rejected


@pytest.mark.parametrize(
    ("encoding", "names"),
    [(name, ["时间序号", "风量", "喷煤"]) for name in ("utf-8", "utf-8-sig", "utf-16", "gb18030")]
    + [("cp1251", ["Кремний", "Дутьё", "Уголь"])],
)
def test_names_survive_each_encoding(read, encoding, names):
    table = read(f"{','.join(names)}\n{BODY}".encode(encoding))
    assert (table.frame.columns, table.decided.encoding) == (names, encoding)


def test_a_legacy_word_far_down_the_file_is_decoded(read):
    table = read(("a,b\n" + "1.5,2.5\n" * 40_000 + "1.5,Нет данных\n").encode("cp1251"))
    assert table.rejected == {"b": {"Нет данных": (1, 40_002)}}


def test_each_file_is_decoded_by_its_own_bytes_or_by_the_option(read):
    text = f"Кремний,Дутьё,Уголь\n{BODY}"
    earlier = ReadOptions(encoding="gb18030")
    assert read(text.encode("cp1251"), earlier).frame.columns[0] == "Кремний"
    assert read(text.encode("cp866"), encoding="cp866").frame.columns[0] == "Кремний"


def test_names_are_tidied_and_found_by_any_spelling(read):
    table = read(',Si ,Si,"Wind\n(m3)",CO,Co\n1,2,3,4,5,6\n')
    assert table.frame.columns == ["column_1", "Si", "Si_2", "Wind (m3)", "CO", "Co"]
    assert table.rows.tolist() == [3]
    assert [table.find(name) for name in (" si", "wind（m3）", "Co", "co")] == [
        "Si",
        "Wind (m3)",
        "Co",
        None,
    ]
    with pytest.raises(SublanceError, match="Did you mean 'Si'"):
        table.column("Sii")


def test_groups_tell_repeated_names_apart(read):
    table = read("No,Pot 1,,Pot 2,\n,Temp,Volt,Temp,Volt\n1,950,4.1,955,4.2\n")
    assert table.frame.columns == ["No", "Pot 1 Temp", "Pot 1 Volt", "Pot 2 Temp", "Pot 2 Volt"]


@pytest.mark.parametrize("names", ["Coil,100,200", "0,1,2", "C,V,N", "t,m,s"])
def test_names_may_look_like_numbers_or_units(read, names):
    assert read(f"{names}\n{BODY}").frame.columns == names.split(",")


def test_the_user_or_the_caller_can_choose_the_row_of_names(read):
    text = f"AI1,AI2,AI3\n{CLEAN}"
    assert read(text).frame.columns[0] == "AI1"
    for table in (read(text, header_row=2), read(text, expected=["si"])):
        assert (table.frame.columns[0], table.frame.rows()) == ("Si", ROWS)
    assert read("10,20,35\n" + BODY, header_row=1).frame.columns == ["10", "20", "35"]
    assert read("0,1,2\n" + BODY, header_row=0).frame.height == 4


@pytest.mark.parametrize("first", ["Bad Input,1,2", "Обрыв связи,Обрыв связи,Обрыв связи", ",,7"])
def test_a_failed_first_row_is_still_data(read, first):
    assert read(f"{HEAD}\n{first}\n{BODY}").rows.tolist() == [2, 3, 4, 5]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("Si\n0,45\n", (0.45,)),
        ("Si,S\n45,2\n", (45, 2)),
        ("Si;S\nBad Input;0,02\n", (None, 0.02)),
        ("Si,S\nBad Input,Bad Input\n", (None, None)),
        ("Heat,Grade\n7A01,HRB 400\n", ("7A01", "HRB 400")),
        ("Time,Si\n2026-03-14 08:00,\n", (datetime(2026, 3, 14, 8), None)),
        ("Time\n2026-03-14 08:00\n", (datetime(2026, 3, 14, 8),)),
        ("Time Si\n2026-03-14 08:00 0.45\n", (datetime(2026, 3, 14, 8), 0.45)),
    ],
)
def test_one_row_under_a_header_reads(read, text, row):
    assert read(text).frame.rows() == [row]


def test_rows_keep_their_line_numbers_past_blank_lines_and_broken_cells(read):
    table = read('Title\n\nSi,Note\n0.4,"two\nlines"\n\n0.5,5" pipe\nBad,x\n')
    assert table.rows.tolist() == [4, 7, 8]
    assert table.frame["Note"].to_list() == ["two\nlines", '5" pipe', "x"]
    assert table.rejected == {"Si": {"Bad": (1, 8)}}


def test_blanks_do_not_part_a_date_from_its_time(read):
    table = read("Time  Si  Blast flow\n2026-03-14 08:00  0.4  5\n")
    assert table.frame.columns == ["Time", "Si", "Blast flow"]
    assert table.frame.rows() == [(datetime(2026, 3, 14, 8), 0.4, 5)]


def test_a_tag_s_range_and_unit_under_its_name_are_not_data(read):
    table = read("Tag,A,B\nMin,0,0\nMax,9,9\nUnit,mm,t\n" + "2026-03-14 08:00,1,2\n" * 5)
    assert (table.rows[0], table.units, table.rejected) == (5, {"A": "mm", "B": "t"}, {})


@pytest.mark.parametrize(
    ("text", "note"),
    [(CLEAN + "0.", "Row 5 stops short"), ("Time,x\nSat 14 Mar 8:00,1\n", "'Time' stays text")],
)
def test_what_may_be_wrong_is_noted(read, text, note):
    assert note in " ".join(read(text).notes)


def test_a_grade_called_like_a_total_is_data(read):
    assert read("Mode,Si\nMin,0.4\nMax,0.5\nMin,0.4\nMax,0.6\n").frame.height == 4


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no rows of data"),
        ("Si,S\n", {}, "no rows of data"),
        ("Si,S\n0,45,0,02\n0,47,0,03\n", {}, "row 2 has 4 cells.*decimal commas"),
        (CLEAN + BODY * 50 + "1,2,3,4\n", {}, "row 155 has 4 cells"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", {}, "row 3 has 2 cells"),
        (f'{HEAD}\n0.4,"1650,12\n{BODY}', {}, "row 2: a quotation mark"),
        (f'{CLEAN}0.4,1650,"12\n0.5,1,2', {}, "row 5: a quotation mark"),
        (f"{CLEAN}Coal,Si,Blast\n{BODY}", {}, "row 5: the header comes again"),
        ("<html><table>", {}, "HTML"),
        (CLEAN.encode("utf-16-le"), {}, "--encoding"),
        ("风量\n1\n".encode("gb18030"), {"encoding": "utf-8"}, "--encoding"),
        (b"PK\x03\x04 and no more", {}, "damaged"),
        (b"PAR1 and no more", {}, "damaged"),
        (CLEAN, {"header_row": 9}, "--header-row"),
        (CLEAN, {"encoding": "hex"}, "--encoding"),
        (CLEAN, {"separator": "ab"}, "--separator"),
        (CLEAN, {"decimal": ";"}, "--decimal"),
        (CLEAN, {"date_order": "dym"}, "--date-order"),
    ],
)
def test_a_file_that_cannot_be_read_gets_its_cause(read, content, options, message):
    with pytest.raises(SublanceError, match=message):
        read(content, **options)


def test_what_is_not_a_file_gets_a_sentence(tmp_path):
    for source in (tmp_path, tmp_path / "absent.csv", [1, 2]):
        with pytest.raises(SublanceError):
            read_tables([source])


def test_totals_with_no_label_are_known_by_their_sum(read):
    heats = "Heat,FeSi,Si\n" + "".join(f"{101 + at},{50 + at},0.2{at}\n" for at in range(6))
    table = read(f"{heats},315,0.225\n")
    assert table.frame["FeSi"].to_list() == [50, 51, 52, 53, 54, 55]
    assert table.notes == ["Skipped the totals or footer in row 8."]
    assert read(f"{heats},350,0.225\n").frame.height == 7
    # A tag that swings about zero meets its own sum by chance.
    assert read("Wedge\n3\n-2\n4\n-3\n1\n3\n").frame.height == 6
    assert read(heats.replace("\n1", "\nH1") + "H107,315,0.225\n").frame.height == 7
