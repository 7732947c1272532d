"""An incident's clients as one text, and back. Their names come from logs."""

import contextlib
import re

from spiderops.nodesets import expand, fold

_STEM = r"[A-Za-z][A-Za-z-]{0,40}"
_PLAIN_NAME = re.compile(rf"{_STEM}[0-9]{{0,9}}")
_TERM = re.compile(rf"({_STEM}\[[0-9,-]+\])(?=,|$)|[^,]+")


def folded(names: list[str]) -> str:
    """A name could pass for a range or an operator, so only plain ones are folded."""
    plain = [name for name in names if _PLAIN_NAME.fullmatch(name)]
    others = [name for name in names if not _PLAIN_NAME.fullmatch(name)]
    return ",".join([fold([",".join(plain)]), *others] if plain else others)


def unfolded(text: str, count: int) -> list[str]:
    """At most `count` names. Only what `folded` could have made is taken for a range."""
    names: list[str] = []
    for term in _TERM.finditer(text):
        if len(names) >= count:
            break
        with contextlib.suppress(ValueError):
            names += expand(term[1]) if term[1] else [term[0]]
    return names[:count]
