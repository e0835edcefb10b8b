import itertools

import pytest
import xlsxwriter

from sublance.io.reading import ReadOptions, read_tables


@pytest.fixture
def save(tmp_path):
    """Write text, bytes, or a dict of sheets (each a list of rows) to a new file."""
    numbers = itertools.count(1)

    def save(content, encoding="utf-8"):
        if not isinstance(content, dict):
            path = tmp_path / f"plant{next(numbers)}.csv"
            path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
            return path
        path = tmp_path / f"plant{next(numbers)}.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
            for name, rows in content.items():
                sheet = book.add_worksheet(name)
                for at, row in enumerate(rows):
                    sheet.write_row(at, 0, row)
        return path

    return save


@pytest.fixture
def read(save):
    """The one table in some content."""

    def read(content, earlier=None, expected=(), **options):
        (table,) = read_tables([save(content)], ReadOptions.of(options), earlier, expected)
        return table

    return read
