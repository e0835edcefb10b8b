"""What an old xls file says of its sheets besides their values."""

import io

import numpy as np

from sublance.io.reading.markup import SheetMarkup, is_per_cent


class XlsMarkup:
    def __init__(self, content: bytes) -> None:
        import xlrd

        self._book = xlrd.open_workbook(
            file_contents=content,
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,  # Report generators write loosely packed files.
            logfile=io.StringIO(),  # Its warnings would go to standard output.
        )
        formats = self._book.format_map
        self._per_cent_styles = {
            number
            for number, style in enumerate(self._book.xf_list)
            if is_per_cent(formats[style.format_key].format_str or "")
        }

    def of_sheet(self, sheet: str) -> SheetMarkup:
        cells, markup = self._book.sheet_by_name(sheet), SheetMarkup()
        for first, end, column, _ in cells.merged_cells:
            markup.merged.setdefault(column, []).append((first, end - 1))
        per_cent: dict[int, list[int]] = {}
        for row in range(cells.nrows):
            for column in range(cells.row_len(row)):
                if cells.cell_xf_index(row, column) in self._per_cent_styles:
                    per_cent.setdefault(column, []).append(row)
        markup.per_cent = {column: np.array(rows) for column, rows in per_cent.items()}
        self._book.unload_sheet(sheet)
        return markup
