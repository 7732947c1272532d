"""JSON as devices send it and people save it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from collectors.records import Report

_START = re.compile(r'^[ \t]*(?=\{\s*["}]|\[\s*[{\]])', re.MULTILINE)
_NEXT = re.compile(r'^(?=\{\s*")', re.MULTILINE)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[][{}]')
_MAX_BROKEN = 20


def documents(text: str, file: str, report: Report) -> Iterator[Any]:
    """Each document, without the HTTP headers or prompts around it. Of a broken one, the objects before the break."""
    first = _START.search(text)
    start, broken = first.end() if first else 0, 0
    while broken < _MAX_BROKEN:
        try:
            document, end = json.JSONDecoder().raw_decode(text, start)
        except json.JSONDecodeError as error:
            report.warn(file, error.lineno, f"broken JSON at column {error.colno}: {error.msg}")
            document, end, broken = _salvage(text[start : error.pos]), max(error.pos, start + 1), broken + 1
        except (RecursionError, ValueError):
            report.warn(file, None, "JSON is nested too deeply, or holds a number of thousands of digits")
            return
        if document is not None:
            yield document
        if not (following := _NEXT.search(text, end)):
            return
        start = following.start()


def _salvage(text: str) -> Any:
    """Cut after the last whole member of an outermost list. Half an object would pass for one that lacks fields."""
    closers: list[str] = []
    lists, end, tail = 0, 0, ""
    for token in _TOKEN.finditer(text):
        if token[0] in "[{":
            closers.append("]" if token[0] == "[" else "}")
            lists += token[0] == "["
        elif token[0] in "]}" and closers:
            lists -= closers.pop() == "]"
            if lists == 1 and closers[-1] == "]" and len(closers) < 10:
                end, tail = token.end(), "".join(reversed(closers))
    try:
        return json.loads(text[:end] + tail)
    except (ValueError, RecursionError):
        return None
