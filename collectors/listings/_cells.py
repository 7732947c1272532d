"""What the cells of a listing mean."""

import stat
from datetime import datetime, tzinfo
from functools import lru_cache

_MONTHS = (b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec")
_KINDS = {b"f": "file", b"file": "file", b"reg": "file", b"-": "file", b"d": "dir", b"dir": "dir", b"directory": "dir"}


@lru_cache(1024)
def kind_of_type(cell: bytes) -> str | None:
    # To find, `D` is a door.
    return _KINDS.get(cell.lower() if len(cell) > 1 else cell)


@lru_cache(4096)
def kind_of_mode(cell: bytes) -> str | None:
    if cell.isdigit():
        return {stat.S_IFREG: "file", stat.S_IFDIR: "dir"}.get(int(cell, 8) & 0o170000)
    return _KINDS.get(cell[:1])


def rounded_size(cell: bytes) -> int:
    """dwalk counts in powers of 1024, also in the versions that write `KB`."""
    number, unit = cell.split()
    return round(float(number) * (1 << 10 * b"BKMGTP".index(unit[:1])))


@lru_cache(65536)
def epoch_seconds(cell: bytes, zone: tzinfo) -> int:
    """Raises ValueError for a date that does not exist."""
    if cell[:1].isalpha():
        month, day, year, hour, minute = cell.replace(b":", b" ").split()
        time = datetime(int(year), _MONTHS.index(month) + 1, int(day), int(hour), int(minute), tzinfo=zone)
    elif b":" in cell:
        time = datetime.fromisoformat(cell.replace(b"/", b"-").decode())
    else:
        return int(cell.partition(b".")[0])
    return int((time if time.tzinfo else time.replace(tzinfo=zone)).timestamp())


def unquoted(cell: bytes) -> bytes:
    return cell[1:-1].replace(b'""', b'"') if len(cell) > 2 and cell[:1] == cell[-1:] == b'"' else cell
