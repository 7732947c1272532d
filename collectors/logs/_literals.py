"""Which texts a pattern cannot match without, so that most patterns need never be tried."""

import re
from collections.abc import Iterable
from typing import Any

# The standard library's own parser has no public name. Without it, every pattern is tried on every line.
_PARSER: Any = getattr(re, "_parser", None)


def required_texts(pattern: str) -> list[str]:
    """Every match holds at least one of these. The empty text means that nothing is known."""
    if _PARSER is None or re.compile(pattern).flags & re.IGNORECASE:
        return [""]
    return _of_sequence(_PARSER.parse(pattern))


def _of_sequence(items: Iterable[tuple[Any, Any]]) -> list[str]:
    choices, run = [], ""
    for operation, argument in items:
        if operation.name == "LITERAL":
            run += chr(argument)
            continue
        choices.append([run])
        run = ""
        if operation.name == "BRANCH":
            choices.append([text for branch in argument[1] for text in _of_sequence(branch)])
        elif operation.name == "SUBPATTERN" and not argument[1] & re.IGNORECASE:
            choices.append(_of_sequence(argument[3]))
    return max([*choices, [run]], key=lambda texts: min(map(len, texts)))
