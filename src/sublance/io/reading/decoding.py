"""From a text file's bytes to UTF-8 with plain line ends."""

import codecs
import io
from pathlib import Path

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.io.reading.draft import ReadJob

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1251", "cp1252"]


def read_utf8(path: Path, job: ReadJob) -> bytes:
    encoding = job.options.encoding or _detect(path.read_bytes())
    out = io.BytesIO()
    try:
        with path.open(encoding=encoding) as file:
            while text := file.read(1 << 20):
                out.write((text if out.tell() else text.removeprefix("\ufeff")).encode())
    except UnicodeError:
        raise SublanceError(
            _(
                "{source} is not text in {encoding}: name its encoding with --encoding.",
                source=job.name,
                encoding=encoding,
            ),
            option="encoding",
        ) from None
    data = out.getvalue()
    if b"\0" in data:
        row = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise SublanceError(
            _(
                "{source} has a zero byte in row {row}, so it is damaged or is not CSV, Excel or "
                "Parquet. If it is text, name its encoding with --encoding, such as utf-16-le.",
                source=job.name,
                row=row,
            )
        )
    job.decided.encoding = codecs.lookup(encoding).name
    return data


def _detect(data: bytes) -> str:
    if data.isascii():
        return "utf-8"
    import chardet

    found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    return found or "utf-8"
