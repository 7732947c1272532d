"""Words that checks and notifications share."""

from collections.abc import Sequence

_MAX_NAMED = 3


def some_of(names: Sequence[str], separator: str = ", ") -> str:
    more = len(names) - _MAX_NAMED
    return separator.join(names[:_MAX_NAMED]) + (f" and {more} more" if more > 0 else "")
