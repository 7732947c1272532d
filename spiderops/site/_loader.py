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
_MAX_CHARACTERS = 4 * 2**20
_Key = tuple[str | int, ...]


class SiteError(Exception):
    pass


def load_site(path: Path | None, *, check_secrets: bool = False) -> Site:
    """The site that a file describes. With no file, the site is this machine."""
    if path is None:
        name = re.sub(r"[^\w-]", "", socket.gethostname().partition(".")[0]) or "localhost"
        return Site.model_validate({"name": name, "servers": [{"nodes": name, "transport": "local"}]})
    try:
        text = read_text(path)
        if len(text) > _MAX_CHARACTERS:
            raise CollectionError("larger than the limit of 4 MiB")
        site = Site.model_validate(tomllib.loads(text), context={"folder": path.absolute().parent})
    except (CollectionError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise SiteError(f"{path}: {error}") from None
    except ValidationError as error:
        problems = [(detail["loc"], _explain(detail)) for detail in _first_causes(error.errors())]
    else:
        problems = list(_unreadable_secrets(site, ())) if check_secrets else []
    if problems:
        raise SiteError("\n".join(_locate(path, text, key) + message for key, message in problems))
    return site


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
        table = isinstance(detail["input"], dict)
        return f"expected [[{detail['loc'][-1]}]], in double brackets" if table else "expected a list in [ ]"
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


def _locate(path: Path, text: str, key: _Key) -> str:
    """`file:line: key: `. tomllib keeps no positions, so the line is found by reading the headers again."""
    best, line_of_best = 0, ""
    table: _Key = ()
    entries: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        here = table
        if found := re.match(r"\s*(\[\[?)\s*([\w.]+)\s*\]", line):
            first, *rest = found[2].split(".")
            if found[1] == "[[":
                entries[first] = entries.get(first, -1) + 1
            here = table = (first, *([entries[first]] if first in entries else []), *rest)
        elif found := re.match(r"\s*([\w.-]+)\s*=", line):
            here = (*table, *found[1].split("."))
        if len(here) > best and key[: len(here)] == here:
            best, line_of_best = len(here), f":{number}"
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
    return f"{path}{line_of_best}: {name + ': ' if name else ''}"
