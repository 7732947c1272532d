"""JSON as devices send it and people save it."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from collectors._documents import find_documents
from collectors.records import Report

_START = re.compile(r'^[ \t]*(?=\{\s*["}]|\[\s*[{\]])', re.MULTILINE)
_NEXT = re.compile(r'^(?=\{\s*")', re.MULTILINE)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[][{}]')


def documents(text: str, file: str, report: Report) -> Iterator[Any]:
    """Each document, without the HTTP headers or prompts around it. Of a broken one, the objects before the break."""
    first = _START.search(text)
    for each in find_documents(text, partial(report.warn, file), _NEXT, first=first.end() if first else 0):
        if (document := each.value if each.fragment is None else _salvage(each.fragment)) is not None:
            yield document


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
