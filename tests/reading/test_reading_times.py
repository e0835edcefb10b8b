from datetime import datetime, timedelta

import pytest

from sublance.base.errors import SublanceError
from sublance.io.reading import ReadOptions, read_tables

MOMENT = datetime(2026, 3, 14, 13, 5)


def log(*stamps, name="Time"):
    return f"{name};x\n" + "".join(f"{stamp};{at}\n" for at, stamp in enumerate(stamps))


def clock(table):
    return table.frame[table.times[0]].to_list()


@pytest.mark.parametrize(
    "stamp",
    [
        "2026-03-14T13:05:00.000",
        "2026/3/14 13:05",
        "2026.03.14 13:05:00",
        "2026年3月14日 13时05分",
        "2026年3月14日13:05",
        "26年3月14日 13：05",
        "2026/3/14 下午 1:05:00",
        "14.03.2026 13:05",
        "14.03.26 13:05",
        "14.03.2026, 13:05:00,000",
        "14 марта 2026 г. 13:05",
        "3/14/2026 1:05 PM",
        "14-Mar-26 13:05:00",
        "March 14, 2026 1:05pm",
        "2026-03-14 13:05:00+08:00",
        "20260314130500",
        "46095.54514",
        "46095,545139",
        "1773493500",
    ],
)
def test_each_spelling_gives_the_same_moment(read, stamp):
    assert clock(read(log(stamp))) == [MOMENT]


def test_twelve_hour_clocks_and_24_00(read):
    stamps = ["3/14/2026 12:05 AM", "3/14/2026 12:05 PM", "3/14/2026 24:00"]
    assert [f"{t:%d %H}" for t in clock(read(log(*stamps)))] == ["14 00", "14 12", "15 00"]


@pytest.mark.parametrize(
    "stamps",
    [
        ["03/04/2026 08:00", "03/04/2026 09:00"],
        [f"{day:02}/04/2026" for day in range(1, 13)],  # twelve days, or twelve months
    ],
)
def test_an_open_date_order_is_asked_about_unless_something_settles_it(read, save, stamps):
    with pytest.raises(SublanceError, match=r"row 2: which is the day.*--date-order"):
        read(log(*stamps))
    assert clock(read(log(*stamps), date_order="mdy"))[0].day == 4
    assert clock(read(log(*stamps), ReadOptions(date_order="dmy")))[0].month == 4
    (both,) = read_tables([save(log(*stamps)), save(log("04/13/2026 08:00"))])
    assert clock(both)[0].day == 4


def test_even_steps_or_another_column_settle_the_order(read):
    hours = [datetime(2026, 4, 3) + timedelta(hours=i) for i in range(60)]
    for spelling in ("%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%y-%m-%d %H:%M"):
        assert clock(read(log(*(f"{hour:{spelling}}" for hour in hours)))) == hours
    assert clock(read("Sampled,Reported\n04/12/2026,04/13/2026\n"))[0].month == 4


def test_a_file_s_own_evidence_beats_the_earlier_order(read):
    assert clock(read(log("3/14/2026 13:05"), ReadOptions(date_order="dmy"))) == [MOMENT]


def test_dates_in_two_orders_or_against_the_option_are_refused(read):
    with pytest.raises(SublanceError, match=r"row 4.*one way"):
        read(log("14/03/2026", "15/03/2026", "03/16/2026"))
    with pytest.raises(SublanceError, match=r"row 2.*--date-order"):
        read(log("14/03/2026"), date_order="mdy")


def test_an_unreadable_time_is_missing_and_counted(read):
    table = read(log("2026-03-14 13:05:00", "2026-02-30 00:00:00", "2026-03-15 13:05", "repair"))
    assert clock(table) == [MOMENT, None, MOMENT + timedelta(days=1), None]
    assert table.rejected["Time"] == {"2026-02-30 00:00:00": (1, 3), "repair": (1, 5)}


def test_seconds_and_lot_numbers_are_not_times(read):
    assert not read(log(40000, 40001, 40002)).times
    assert not read(log(46095.5, 46095.6, name="Weight")).times
    assert not read(log("1-2-3", "1-2-4", name="Lot")).times


def test_a_date_and_a_time_merge_and_answer_to_both_names(read):
    table = read("Дата;Время;Si\n14.03.2026;13:05;0,4\n;24:00;0,5\n15.03.2026;1:00;0,6\n")
    assert clock(table) == [MOMENT, datetime(2026, 3, 15), datetime(2026, 3, 15, 1)]
    assert table.column("дата") == table.column("Время") == table.times[0]


def test_offsets_leave_the_wall_clock_alone(read):
    table = read(log("2026-10-25T02:30:00+02:00", "2026-10-25T02:00:00+01:00"))
    assert [f"{time:%H:%M}" for time in clock(table)] == ["02:30", "02:00"]
    assert table.offsets["Time"].tolist() == [7200, 3600]


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("late", [True, False])
@pytest.mark.parametrize("pots", [1, 2])
def test_midnight_stays_in_its_place(read, direction, late, pots):
    true = [datetime(2026, 3, 14) + timedelta(hours=6 * (i // pots)) for i in range(9 * pots)]
    written = [time - timedelta(days=late and time.hour == 0) for time in true]
    assert clock(read(log(*written[::direction]))) == true[::direction]


def test_the_full_clock_comes_before_a_column_of_days(read):
    rows = "".join(f"2026-03-14,x,2026-03-14 0{hour}:30\n" for hour in range(5))
    assert read("Day,Shift,Stamp\n" + rows).times == ["Stamp", "Day"]
