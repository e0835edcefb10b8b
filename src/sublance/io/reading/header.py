"""Which of a file's first rows name the columns, and where the data begins."""

import re
from collections import Counter
from dataclasses import dataclass, field

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.names import fold
from sublance.io.reading.draft import ReadJob
from sublance.io.reading.spelling import ANNOTATION, UNIT, kind

HEAD_ROWS = 120
_SURE_ROWS = 2  # more rows without a word than this, and the data has begun
_UNITS = re.compile(rf"{UNIT}|[\[(（].*[\])）]|units?|单位|ед\.? ?изм\.?")
_CHANNEL = re.compile(r"\[\d+[:.]\d+\]")  # iba's module and channel


@dataclass
class Header:
    start: int  # the index of the first row of data
    names: list[str] = field(default_factory=list)  # none for a file with no header
    units: list[str] = field(default_factory=list)
    words: set[str] = field(default_factory=set)  # of all its rows, to know them mid-file


def find_header(rows: list[list[str]], numbers: list[int], job: ReadJob) -> Header:
    """Read the header from `rows` of stripped cells, which stand at `numbers` in the file."""
    rows = [[] if row and re.match(ANNOTATION, row[0]) else row for row in rows]
    head = _Head(rows, job)
    given = job.options.header_row
    if given:
        if given not in numbers or not any(rows[numbers.index(given)]):
            raise SublanceError(
                _(
                    "Row {row} of {source} is empty: check --header-row.",
                    row=given,
                    source=job.name,
                ),
                option="header_row",
            )
        anchor: int | None = numbers.index(given)
    else:
        anchor = None if given == 0 else head.anchor()

    if anchor is None:
        header, used = Header(head.first_data()), set()
        job.decided.header_row = 0
        job.notes.append(_("There is no header, so the columns are column_1, column_2 and so on."))
    else:
        block = head.block(anchor)
        above = [anchor] if block[1:] and not given and not head.matches(anchor) else []
        units = next((at for at in block[1:] + above if _is_units(rows[at])), None)
        ranges = [at for at in block[1:] if head.tally(at)["number"]]
        labels = [at for at in block if at != units and at not in ranges] or [anchor]
        best = anchor if given else head.names_row(labels)
        header = Header(block[-1] + 1, head.names(best), [] if units is None else rows[units])
        header.units = [unit.strip("[]()（）") for unit in header.units]
        header.words = {cell for at in block if at not in ranges for cell in rows[at] if cell}
        job.decided.header_row, used = numbers[best], {best, units}
    skipped = [numbers[at] for at in range(header.start) if any(rows[at]) and at not in used]
    if len(skipped) == 1:
        job.notes.append(
            _(
                "Skipped the headings in row {row}; --header-row sets the row of names.",
                row=skipped[0],
            )
        )
    elif skipped:
        job.notes.append(
            _(
                "Skipped the headings in rows {first} to {last}; --header-row sets the row of "
                "names.",
                first=skipped[0],
                last=skipped[-1],
            )
        )
    return header


class _Head:
    """The first rows, judged by the columns that hold numbers or times further down."""

    def __init__(self, rows: list[list[str]], job: ReadJob) -> None:
        self.rows, self.job = rows, job
        self.expected = {fold(name) for name in job.expected}
        self.filled = [sum(map(bool, row)) for row in rows]
        self._kinds: dict[int, list[str]] = {}
        sample: list[int] = []
        for at in reversed(range(len(rows))):
            if len(sample) < 24 and {"number", "time"} & set(self.kinds(at)):
                sample.append(at)
        sample = sample[: (len(sample) + 1) // 2]  # the earlier half may be export details
        tally = Counter(seen for at in sample for seen in enumerate(self.kinds(at)))
        self.values = {
            column: "time" if tally[column, "time"] > tally[column, "number"] else "number"
            for column in range(max(map(len, rows), default=0))
            if tally[column, "number"] + tally[column, "time"] >= max(tally[column, "word"], 1)
        }

    def kinds(self, at: int) -> list[str]:
        if at not in self._kinds:
            self._kinds[at] = [kind(cell) for cell in self.rows[at]]
        return self._kinds[at]

    def tally(self, at: int) -> Counter[str]:
        """The kinds of the row's cells, in those columns that hold numbers or times."""
        return Counter(seen for column, seen in enumerate(self.kinds(at)) if column in self.values)

    def clock_kinds(self, at: int) -> set[str]:
        return {seen for i, seen in enumerate(self.kinds(at)) if self.values.get(i) == "time"}

    def matches(self, at: int) -> int:
        """How many of the names that the caller expects the row has."""
        return len(self.expected & set(map(fold, self.rows[at]))) if self.expected else 0

    def is_wordy(self, at: int) -> bool:
        """Whether the row has words where data has numbers and times."""
        clocks = self.clock_kinds(at)
        if "time" in clocks:
            return False
        tally = self.tally(at)
        return "word" in clocks or tally["word"] >= max(tally["number"], 1)

    def anchor(self) -> int | None:
        """The header's first full row: the last row of words that is wider than all above it."""
        found, widest, data = None, 0, 0
        for at, filled in enumerate(self.filled):
            if data > _SURE_ROWS and filled <= widest:
                continue
            wider = filled > widest and self._may_name(at, first=widest < 2)
            if wider or (found is not None and data <= _SURE_ROWS and self._is_detail(found, at)):
                found, data = at, 0
            if found is not None and filled and not self.tally(at)["word"]:
                data += 1
            widest = max(widest, filled)
        if found is None and self.expected:
            found = next((at for at in range(len(self.rows)) if self.matches(at)), None)
        return found

    def _may_name(self, at: int, first: bool) -> bool:
        """Whether row `at` could be the names. `first` says that only titles stand above it."""
        if not self.values:
            return True
        tally, row = self.tally(at), self.rows[at]
        covered = len([column for column in self.values if column < len(row) and row[column]])
        is_title = self.filled[at] == 1 and row[0] and max(self.filled) > 1
        if is_title or 2 * covered < len(self.values):
            return False
        if self.is_wordy(at):
            return True
        if not first or tally["time"] or self.job.earlier.header_row == 0:
            return False
        # Names may be numbers: positions across a strip, or the 0, 1, 2 that pandas writes.
        cells = [cell for cell in row if cell]
        counted = len(cells) > 2 and cells == [str(i) for i in range(len(cells))]
        named = tally["word"] or tally["state"] == len(cells)
        return bool(named or counted or self.matches(at) == len(cells))

    def _is_detail(self, above: int, at: int) -> bool:
        """Whether `above` was only a wide line about the export, and row `at` has the names."""
        row, tally = self.rows[at], self.tally(at)
        if tally["word"] < max(len(self.values) - 1, 1) or tally["number"] or tally["time"]:
            return False
        if not any(self.filled[at + 1 :]):
            return False
        if _is_units(row) or row == self.rows[above] or len(set(filter(None, row))) < 2:
            return False
        between = [i for i in range(above + 1, at) if self.filled[i]]
        if self.matches(at) != self.matches(above):
            return self.matches(at) > self.matches(above)
        first = self.rows[above][0]
        dated = any("time" in self.kinds(i) and self.tally(i)["word"] for i in [above, *between])
        parted = not self.filled[at - 1] and all(self.tally(i)["word"] for i in between)
        return dated or parted or first.endswith((":", "：")) or first.startswith("# ")

    def block(self, anchor: int) -> list[int]:
        """The anchor, and the rows of words between it and the data."""
        block = [anchor]
        for at in range(anchor + 1, len(self.rows)):
            if not self.filled[at]:
                continue
            row, tally = self.rows[at], self.tally(at)
            # One word right across a row is how a historian reports an outage.
            words = {cell for column, cell in enumerate(row) if cell and column in self.values}
            heading = self.is_wordy(at) and len(words) > 1
            units = _is_units(row) and self.values and tally["number"] <= tally["word"]
            # Under names come a tag's range and the like, with a word in place of the time.
            labelled = "word" in self.clock_kinds(at)
            if row[1:] and row == [f"({number})" for number in range(1, len(row) + 1)]:
                labelled = True  # A printed form numbers its columns.
            if tally["time"] or not (units or labelled or (heading and not tally["number"])):
                break
            block.append(at)
        return block

    def names_row(self, labels: list[int]) -> int:
        """Of group names, channel numbers, tags and descriptions, the row that names best."""
        best = labels[0]
        for at in labels[1:]:
            pairs = [pair for pair in zip(self.rows[best], self.rows[at], strict=False) if pair[1]]
            upper, lower = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
            finer = "" in upper or len(lower) > len(upper) or any(map(_CHANNEL.fullmatch, upper))
            if (self.matches(at), finer) > (self.matches(best), False):
                best = at
        return best

    def names(self, at: int) -> list[str]:
        """The row's names, completed from a row of group names just above it."""
        names = list(self.rows[at])
        if not at or self.filled[at - 1] < 2 or self.tally(at - 1)["word"] < 2:
            return names
        above = self.rows[at - 1]
        repeats, group = Counter(names), ""
        for column, name in enumerate(names):
            own = above[column] if column < len(above) else ""
            group = own or group  # a merged cell has its text in its first column
            if not name:
                names[column] = own
            elif repeats[name] > 1:
                names[column] = f"{group} {name}".strip()
        return names

    def first_data(self) -> int:
        rows = range(len(self.rows))
        return next((at for at in rows if self.filled[at] and not self.is_wordy(at)), 0)


def _is_units(row: list[str]) -> bool:
    # One capital is no evidence: V and N are elements as often as volts and newtons.
    cells = [cell for cell in row if cell and not re.fullmatch("[A-Z]|-+", cell)]
    units = [cell for cell in cells if _UNITS.fullmatch(cell) and not _CHANNEL.fullmatch(cell)]
    dashes = len(row) > 1 and any(row) and not "".join(row).strip("-")
    return dashes or (bool(units) and 2 * len(units) >= len(cells))
