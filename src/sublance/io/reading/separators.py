"""Which mark parts a text file's cells."""

import csv
from collections import Counter

from sublance.io.reading.spelling import kind

ONE_COLUMN = "\x1f"  # a mark that text does not hold


def find_separator(lines: list[str]) -> str:
    """The mark that leaves the most digits in cells that are numbers or times.

    Counting marks would not do, since a decimal comma is as regular as a separator.

    >>> find_separator(["Si;S", "0,48;0,02"]), find_separator(["Si,S", "48,2"])
    (';', ',')
    """
    lines = [line[:2000] for line in lines if line.strip()]
    sample = lines[:4] + lines[4:][-8:]
    marks = [mark for mark in "\t;|, " if any(mark in line for line in sample)]
    scores = {mark: _score(sample, mark) for mark in [*marks, ONE_COLUMN]}
    if sample and any(map(str.isalpha, sample[0])):
        counts = [{line.count(mark) for line in sample} for mark in "\t;|," if mark in marks]
        if any(len(count) == 1 for count in counts):  # a mark parts the header and all rows alike
            scores.pop(" ", None)
    return max(scores, key=scores.__getitem__)


def _score(lines: list[str], mark: str) -> tuple[int, bool, bool]:
    rows = [
        line.split() if mark == " " else next(csv.reader([line], delimiter=mark)) for line in lines
    ]
    width = usual_width(rows)
    if width < 2 and mark != ONE_COLUMN:
        return -1, False, False
    digits, wordy = 0, []
    for row in rows:
        values = [cell for cell in row if kind(cell.strip(' \t"')) in ("number", "time")]
        if values:
            digits += sum(map(str.isdigit, "".join(values)))
        else:
            wordy.append(len(row))
    headed = not wordy or width in wordy
    if mark == " " and 4 * digits < sum(map(str.isdigit, "".join(lines))) * 3:
        return -1, False, False  # blanks also part the words of any text
    return digits, headed, width > 1


def usual_width(rows: list[list[str]]) -> int:
    """The commonest number of cells. Later rows win a tie, since titles come first."""
    widths = Counter(len(row) for row in reversed(rows) if row)
    return widths.most_common(1)[0][0] if widths else 0
