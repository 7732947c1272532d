"""Reading a site file, with errors that name the key and what was expected."""

import difflib
import os
import re
import socket
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from collectors.records import CollectionError
from collectors.text import read_text
from spiderops.site._fields import Secret
from spiderops.site._schema import Site

SITE_FILE_VARIABLE = "SPIDEROPS_CONFIG"
_MAX_BYTES = 4 * 2**20
_MAX_PROBLEMS = 50
# tomllib's time and memory grow with the square of a key's parts. No key of a site file has more than four.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{20}}", re.MULTILINE)
_PASTED = {
    "a no-break space, where a plain one is needed": "\N{NO-BREAK SPACE}",
    "curly quotes, where straight ones are needed": "\u2018\u2019\u201c\u201d\u201e",
    "a code fence, which is no part of the file": "`",
}
_Key = tuple[str | int, ...]


class SiteError(Exception):
    pass


def load_site(path: Path | None, *, check_secrets: bool = False) -> Site:
    """The site that a file describes. With no file, the site is this machine."""
    if path is None:
        name = re.sub(r"[^\w-]", "", socket.gethostname().partition(".")[0]) or "localhost"
        return Site.model_validate({"name": name, "servers": [{"nodes": name, "transport": "local"}]})
    try:
        text = read_text(path, _MAX_BYTES)
        site = Site.model_validate(_parse(text), context={"folder": path.absolute().parent})
    except CollectionError as error:
        raise SiteError(f"{path}: {error}") from None
    except (RecursionError, OverflowError):
        raise SiteError(f"{path}: a pattern or a value is nested too deeply, or repeats too often") from None
    except ValidationError as error:
        problems = [(detail["loc"], _explain(detail)) for detail in _first_causes(error.errors())]
    else:
        problems = list(_unreadable_secrets(site, ())) if check_secrets else []
    if problems:
        places = _places(text)
        lines = [_locate(path, places, key) + message for key, message in problems[:_MAX_PROBLEMS]]
        more = [f"{path}: and {len(problems) - len(lines):,} more mistakes"] if len(problems) > len(lines) else []
        raise SiteError("\n".join(lines + more))
    return site


def _parse(text: str) -> dict[str, Any]:
    if deep := _DEEP_KEY.search(text):
        line = text.count("\n", 0, deep.start()) + 1
        raise CollectionError(f"line {line}: a key is nested deeper than the limit of 20")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise CollectionError(f"{error}{_pasting_hint(text, str(error))}") from None
    except (RecursionError, ValueError):
        raise CollectionError("is nested too deeply, or holds a number of thousands of digits") from None


def _pasting_hint(text: str, error: str) -> str:
    """These look right on the screen, so the place alone does not help."""
    place = re.search(r"at line ([0-9]+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    return next((f"; the line has {name}" for name, marks in _PASTED.items() if set(marks) & set(line)), "")


@cache
def current_site() -> Site:
    """The site that this process serves."""
    path = os.environ.get(SITE_FILE_VARIABLE)
    return load_site(Path(path) if path else None)


def _first_causes(details: list[ErrorDetails]) -> list[ErrorDetails]:
    """A list whose only member is bad is also reported as too short."""
    parents = {detail["loc"][:-1] for detail in details}
    return [detail for detail in details if detail["type"] != "too_short" or detail["loc"] not in parents]


def _explain(detail: ErrorDetails) -> str:
    if detail["type"] == "extra_forbidden":
        keys = _keys_of(detail["loc"][:-1])
        close = difflib.get_close_matches(str(detail["loc"][-1]), keys, 1)
        return "unknown key; " + (f"did you mean {close[0]}?" if close else f"expected one of {', '.join(keys)}")
    if detail["type"] == "missing":
        return "expected this key, but it is missing"
    if detail["type"] == "tuple_type":
        table, header = isinstance(detail["input"], dict), ".".join(x for x in detail["loc"] if isinstance(x, str))
        return f"expected [[{header}]], in double brackets" if table else "expected a list in [ ]"
    if detail["type"] in ("model_type", "dict_type"):
        return "expected a table of keys"
    message = detail["msg"].removeprefix("Value error, ")
    return re.sub(r"^\w+ should (be|have) ", "expected ", message)


def _keys_of(key: _Key) -> list[str]:
    model: Any = Site
    for part in key:
        if isinstance(part, str):
            annotation = model.model_fields[part].annotation
            model = next(each for each in (annotation, *get_args(annotation)) if hasattr(each, "model_fields"))
    return list(model.model_fields)


def _unreadable_secrets(value: Any, key: _Key) -> Iterator[tuple[_Key, str]]:
    if isinstance(value, Secret):
        try:
            value.read()
        except (ValueError, OSError) as error:
            yield key, str(error)
    elif isinstance(value, BaseModel | tuple):
        for part, member in enumerate(value) if isinstance(value, tuple) else value:
            yield from _unreadable_secrets(member, (*key, part))


def _places(text: str) -> dict[_Key, int]:
    """The first line of each key. tomllib keeps no positions, so the headers are read again."""
    places: dict[_Key, int] = {}
    table: _Key = ()
    entries: dict[_Key, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if found := re.match(r"\s*(\[\[?)\s*([\w.]{1,200})\s*\]", line):
            *outer, last = found[2].split(".")
            table = ()
            for part in outer:
                table = (*table, part, entries[*table, part]) if (*table, part) in entries else (*table, part)
            table = (*table, last)
            if found[1] == "[[":
                entries[table] = entries.get(table, -1) + 1
                table = (*table, entries[table])
            places.setdefault(table, number)
        elif found := re.match(r"\s*([\w.-]+)\s*=", line):
            places.setdefault((*table, *found[1].split(".")), number)
    return places


def _locate(path: Path, places: dict[_Key, int], key: _Key) -> str:
    """`file:line: key: `, with the line of the key, or else of the nearest table around it."""
    line = next((f":{places[key[:size]]}" for size in range(len(key), 0, -1) if key[:size] in places), "")
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
    return f"{path}{line}: {name + ': ' if name else ''}"
