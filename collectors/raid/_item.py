"""One object of a reply, read so that a bad field costs only itself."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from collectors.records import Report, Value
from collectors.text import excerpt

_HEX = re.compile("[0-9A-F]+")
_DIGITS = re.compile("[0-9]{1,20}")


@dataclass(slots=True)
class Item:
    fields: dict[str, Any]
    #: Where the object is in the reply, such as `drives[3]`. Replies are usually one long line.
    place: str
    file: str
    report: Report

    def warn(self, message: str) -> None:
        self.report.warn(self.file, None, f"{self.place or 'reply'}: {message}")

    def child(self, key: str) -> "Item":
        value = self.fields.get(key)
        return Item(value if isinstance(value, dict) else {}, f"{self.place}.{key}", self.file, self.report)

    def children(self, key: str) -> Iterator["Item"]:
        return objects(self.fields.get(key) or [], f"{self.place}.{key}".lstrip("."), self.file, self.report)

    def text(self, *keys: str) -> str | None:
        for key in keys:
            value = self.fields.get(key)
            if isinstance(value, (str, int)) and (text := str(value).replace("\0", "").strip()):
                return (text if text.isascii() else text.encode(errors="replace").decode())[:200]
        return None

    def flag(self, key: str) -> bool | None:
        value = self.fields.get(key)
        return value if isinstance(value, bool) else None

    def reference(self, *keys: str) -> str | None:
        """A reference to another object. All zeros means none."""
        text = self.text(*keys)
        return text.upper() if text and text.strip("0") else None

    def wwn(self, *keys: str) -> str | None:
        """An E-Series reference is 8 digits of type and then the WWN, which for SAS drives is padded with zeros."""
        text = self.reference(*keys)
        if text and len(text) == 40 and _HEX.fullmatch(text):
            text = text[8:]
        return text[:16] if text and text.startswith("5") and text[16:] == "0" * 16 else text

    def number(self, key: str) -> int | float | None:
        """Counters come as floats or integers, and capacities as strings."""
        value = self.fields.get(key)
        if value is None:
            return None
        if type(value) in (int, float) and 0 <= value < 1e30:
            return whole if (whole := int(value)) == value else float(value)
        if isinstance(value, str) and _DIGITS.fullmatch(value):
            return int(value)
        self.warn(f"{key} is not a count: {excerpt(str(value))}")
        return None

    def numbers(self, names: Mapping[str, str], divisor: float = 1) -> dict[str, Value]:
        numbers = [(name, self.number(key)) for key, name in names.items() if key in self.fields]
        return {name: n if divisor == 1 else n / divisor for name, n in numbers if n is not None}


def objects(value: Any, place: str, file: str, report: Report) -> Iterator[Item]:
    for index, member in enumerate(value if isinstance(value, list) else [value]):
        if isinstance(member, dict):
            yield Item(member, f"{place}[{index}]", file, report)
        else:
            report.warn(file, None, f"{place}[{index}]: expected an object")


def known(**values: Value | None) -> dict[str, Value]:
    return {name: value for name, value in values.items() if value is not None}
