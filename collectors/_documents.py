"""JSON documents among other text, such as HTTP headers, prompts or a tool's warnings."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

_LINE_START = re.compile(r"^(?=\{)", re.MULTILINE)
_MAX_BROKEN = 50


class Document(NamedTuple):
    #: None if it is broken.
    value: Any
    line: int
    #: The text since the last document.
    before: str
    #: Of one that is broken, the text up to the break.
    fragment: str | None = None


def find_documents(
    text: str,
    warn: Callable[[int, str], None],
    starts: re.Pattern[str] = _LINE_START,
    *,
    first: int | None = None,
    strict: bool = True,
) -> Iterator[Document]:
    """Each begins where `starts` matches, or the first at `first`. `warn` takes a line and a cause."""
    decoder, end, line, counted, broken = json.JSONDecoder(strict=strict), 0, 1, 0, 0

    def following() -> int | None:
        return found.start() if (found := starts.search(text, end)) else None

    start = following() if first is None else first
    while start is not None:
        line, counted, before = line + text.count("\n", counted, start), start, text[end:start]
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            warn(error.lineno, f"the JSON is cut short or garbled at column {error.colno}: {error.msg}")
            end, broken = max(error.pos, start + 1), broken + 1
            yield Document(None, line, before, text[start : error.pos])
        except (RecursionError, ValueError):
            warn(line, "the JSON is nested too deeply, or holds a number of thousands of digits")
            end, broken = start + 1, broken + 1
        else:
            yield Document(value, line, before)
        # Finding an error's line reads all the text before it.
        if broken >= _MAX_BROKEN:
            warn(line, f"gave up after {_MAX_BROKEN} broken JSON documents")
            return
        start = following()
