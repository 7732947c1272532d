"""Sizes and names for people."""

from urllib.parse import quote_from_bytes

_UNITS = ("B", "kB", "MB", "GB", "TB", "PB", "EB")


def size_text(amount: float) -> str:
    for unit in _UNITS:
        if abs(amount) < 999.5 or unit == _UNITS[-1]:
            break
        amount /= 1000
    return f"{amount:.3g} {unit}"


def name_text(name: bytes) -> str:
    return name.decode(errors="backslashreplace")


def quoted(path: bytes) -> str:
    """Unlike `name_text`, this can be turned back into the same bytes."""
    return quote_from_bytes(path)
