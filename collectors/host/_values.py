"""Values out of untrusted replies."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from collectors._documents import find_documents
from collectors.records import Report, Value
from collectors.text import count

_WWN = re.compile(r"(?:3|naa\.|eui\.)([0-9a-fA-F]{16,32})")


def known(**values: Value | None) -> dict[str, Value]:
    return {name: value for name, value in values.items() if value is not None and value != ""}


def label(value: object) -> str:
    """Short and printable. JSON can spell characters that the database refuses."""
    return "".join(filter(str.isprintable, value.strip()[:200])) if isinstance(value, str) else ""


def whole(value: object) -> int | None:
    """Programs that pass JSON on may quote a number, or add `.0`."""
    if isinstance(value, str):
        value = count(value)
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if type(value) is int and 0 <= value < 2**64 else None


def wwn_of(wwid: str) -> str | None:
    found = _WWN.fullmatch(wwid)
    return found[1].upper() if found and found[1].strip("0") else None


def at(document: Any, *keys: str) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def listed(document: Any, *keys: str) -> list[Any]:
    found = at(document, *keys)
    return found if isinstance(found, list) else []


def json_documents(text: str, file: str, report: Report) -> Iterator[tuple[Any, int, bool]]:
    """Each object that starts a line, its line, and whether it is whole. A broken one gives what precedes the break."""
    for value, line, _, fragment in find_documents(text, partial(report.warn, file)):
        yield value if fragment is None else _salvage(fragment), line, fragment is None


def _salvage(beginning: str) -> Any:
    try:
        # The Nagios plugins run without it.
        from pydantic_core import from_json

        # What follows the last comma may be half a number.
        return from_json(beginning.rpartition(",")[0].encode(errors="replace"), allow_partial=True)
    except (ImportError, ValueError):
        return None
