"""CSV as programs write it and spreadsheets save it: any common delimiter, title rows, decimal commas."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, repeat
from pathlib import Path

from collectors.packing import unpacked
from collectors.records import CollectionError, Notice
from collectors.text import excerpt

__all__ = ["Table", "open_lines", "spreadsheet_text"]

MAX_TABLE_BYTES = 4 * 2**30
_MAX_LINE_CHARACTERS = 65536
_MAX_COLUMNS = 1000
_MAX_NOTICES = 1000
_MAX_TITLE_LINES = 50
# A comment, and the fence around a table that was copied from a chat.
_REMARKS = ("#", "```")
_DELIMITERS = ",;\t| "
_SPACES = re.compile(r"[ \u00a0\u202f']")
_POINT = re.compile(r"[+-]?[0-9]{1,3}(,[0-9]{3})+(\.[0-9]*)?")
_COMMA = re.compile(r"[+-]?([0-9]{1,3}(\.[0-9]{3})+|[0-9]*)(,[0-9]+)?([eE][+-]?[0-9]+)?")
_EITHER = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")


def open_lines(path: Path) -> Iterator[str]:
    """The lines of a file that may be too large to hold: gzipped or not, UTF-8 or UTF-16."""
    try:
        with path.open("rb") as file:
            stream = unpacked(file, MAX_TABLE_BYTES)
            utf16 = stream.peek(2).startswith((b"\xff\xfe", b"\xfe\xff"))
            text, rest = io.TextIOWrapper(stream, "utf-16" if utf16 else "utf-8-sig", errors="replace"), ""
            # No more than a line's limit at a time, so that only the first line of a chunk can be past it.
            while chunk := text.read(_MAX_LINE_CHARACTERS):
                *lines, rest = (rest + chunk.replace("\0", "")).split("\n")
                if len(lines[0] if lines else rest) > _MAX_LINE_CHARACTERS:
                    raise CollectionError(f"has a line past the limit of {_MAX_LINE_CHARACTERS:,} characters")
                yield from lines
            yield rest
    except OSError as error:
        raise CollectionError(error.strerror or str(error)) from error


def spreadsheet_text(text: str) -> str:
    """Untrusted text for a cell that SpiderOps writes, so that no spreadsheet takes it for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text


class Table:
    """The rows under the first line that names all required columns.

    Headers match whatever their case and punctuation: `Latency (ms)` is `latency_ms`. `aliases` maps other
    spellings, in that form, to column names. Raises CollectionError if there is no such line.
    """

    def __init__(
        self, lines: Iterable[str], file: str, required: Collection[str], aliases: Mapping[str, str] | None = None
    ) -> None:
        self.file = file
        self.notices: list[Notice] = []
        self._lines = iter(lines)
        closest: list[str] = []
        is_too_wide = False
        for number, line in enumerate(islice(self._lines, _MAX_TITLE_LINES), 1):
            for delimiter in _DELIMITERS:
                self._header_line, self._delimiter = number, delimiter
                self._header = self._split(line)
                if len(self._header) > _MAX_COLUMNS:
                    is_too_wide = True
                    continue
                names = [re.sub(r"[^a-z0-9]+", "_", cell.lower()).strip("_") for cell in self._header]
                names = [name if name in required else (aliases or {}).get(name, name) for name in names]
                if set(required) <= set(names):
                    #: The position of each column.
                    self.columns = {name: names.index(name) for name in names}
                    if twice := [name for name in required if names.count(name) > 1]:
                        raise CollectionError(f"line {self._header_line}: two columns are named {twice[0]}")
                    self._settle_decimal_mark()
                    return
                closest = max(closest, names, key=lambda each: len(set(required) & set(each)))
        if is_too_wide:
            raise CollectionError(f"found no header within the limit of {_MAX_COLUMNS:,} columns")
        lacking = [name for name in required if name not in closest]
        raise CollectionError(f"found no header with the columns {', '.join(required)}; it lacks {', '.join(lacking)}")

    def warn(self, line: int | None, message: str) -> None:
        """Up to a limit, since the complaints about a file of rubbish would take more memory than the file."""
        if line is None or len(self.notices) < _MAX_NOTICES:
            self.notices.append(Notice(self.file, line, message))
        elif len(self.notices) == _MAX_NOTICES:
            self.notices.append(Notice(self.file, line, f"warnings past the limit of {_MAX_NOTICES:,} are left out"))

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and cells, unstripped. Short rows are padded; blank rows and repeated headers go."""
        return self._rows(self._lines, self._header_line + 1)

    def column_chunks(self, size: int) -> Iterator[tuple[Sequence[int], dict[str, Sequence[str]]]]:
        """The same rows, some at a time: their line numbers, and each column's cells. For millions of rows."""
        width, delimiter, first = len(self._header), self._delimiter, self._header_line + 1
        while lines := list(islice(self._lines, size)):
            text = delimiter.join(lines)
            is_regular = delimiter != " " and set(map(str.count, lines, repeat(delimiter))) == {width - 1}
            cells = text.split(delimiter) if is_regular and not any(each in text for each in '"#`') else []
            # One split for the chunk, unless a line in it is quoted, short, blank, a comment or a header.
            if cells and not any(not each.strip() or each == self._header[0] for each in set(cells[::width])):
                yield range(first, first + len(lines)), {name: cells[at::width] for name, at in self.columns.items()}
            elif rows := list(self._rows(lines, first)):
                columns = {name: [row[at] for _, row in rows] for name, at in self.columns.items()}
                yield [number for number, _ in rows], dict(columns)
            first += len(lines)

    def _rows(self, lines: Iterable[str], first: int) -> Iterator[tuple[int, list[str]]]:
        width, delimiter, header = len(self._header), self._delimiter, self._header
        for number, line in enumerate(lines, first):
            # Line by line, so that one stray quote costs one row.
            cells = line.split(delimiter) if '"' not in line and delimiter != " " else self._split(line)
            if len(cells) == width and cells[0].strip() and cells != header and not line.startswith(_REMARKS):
                yield number, cells
            elif cells == header or line.startswith(_REMARKS) or not "".join(cells).strip():
                continue
            elif "".join(cells[width:]).strip():
                self.warn(number, f"has {len(cells)} cells, but the header has {width}: {excerpt(line)}")
            else:
                yield number, cells + [""] * (width - len(cells))

    def number(self, text: str) -> float | None:
        """None for an empty cell. Raises ValueError, with the reason, for anything else that is no number."""
        text = text.strip()
        if text.lower() in _NO_VALUE:
            return None
        plain = _SPACES.sub("", text)
        if self._decimal_mark is None and "," in plain and _EITHER.fullmatch(plain):
            raise ValueError(f"{excerpt(text)} may have a decimal comma or a thousands mark; write it with a point")
        if self._decimal_mark != "," and _POINT.fullmatch(plain):
            plain = plain.replace(",", "")
        elif (self._decimal_mark == "," or "," in plain) and _COMMA.fullmatch(plain):
            plain = plain.replace(".", "").replace(",", ".")
        try:
            value = float(plain) if plain.isascii() and "_" not in plain else math.nan
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise ValueError(f"{excerpt(text)} is not a number")
        return value

    @property
    def has_decimal_comma(self) -> bool:
        """If not, a cell that float() accepts means just that."""
        return self._decimal_mark == ","

    def _split(self, line: str) -> list[str]:
        try:
            text = line.strip() if self._delimiter == " " else line
            return next(csv.reader([text], delimiter=self._delimiter, skipinitialspace=True), [])
        except csv.Error:
            return [line]

    def _settle_decimal_mark(self) -> None:
        """`1,234` alone could be either. The other numbers in the first rows tell which mark this file uses."""
        sample = list(islice(self._lines, 2000))
        self._lines = chain(sample, self._lines)
        cells = (_SPACES.sub("", cell) for line in sample for cell in self._split(line))
        telling = (re.fullmatch(r"[+-]?[0-9.,]*([.,])[0-9]+", cell) for cell in cells if not _EITHER.fullmatch(cell))
        # A mark that comes twice in one cell is a thousands mark, or the cell is a date.
        marks = [found[1] for found in telling if found and found[0].count(found[1]) == 1]
        self._decimal_mark = max(".,", key=marks.count) if marks else None
