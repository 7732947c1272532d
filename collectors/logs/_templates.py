"""Messages of no known kind, clustered by what they have in common."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from collectors.logs._catalogue import shape_of

_WILDCARD = "<*>"
_MAX_TEMPLATES = 5000
_MAX_SHAPES = 50_000
_MAX_WORDS = 24
_LEAST_LIKENESS = 0.7
# A word with a digit or a slash is a number, a name or a path. So is what follows `=`.
_VARIABLE = re.compile(r"(?<==).+|^[^=]*[0-9/].*")
_PLACE = re.compile(r"[0-9]+:[0-9]+:\([\w.-]+:[0-9]+:(\w+\(\))\)")


@dataclass(slots=True, eq=False)
class Template:
    #: It stays while the text grows more general.
    id: str
    program: str
    words: list[str]

    @property
    def text(self) -> str:
        return " ".join(self.words)


class Templates:
    """Messages share a template if they have the same program, first word and length, and most words alike."""

    def __init__(self, known: Iterable[Template] = ()) -> None:
        self._groups: dict[tuple[str, str, int], list[Template]] = defaultdict(list)
        self._by_shape: dict[tuple[str | None, bytes], Template] = {}
        self._overflow = Template("overflow", "", [f"(past the limit of {_MAX_TEMPLATES:,} templates)"])
        self._count = 0
        for template in known:
            self._add(template)

    def match(self, program: str | None, message: str) -> Template:
        key = (program, shape_of(message[:300]))
        template = self._by_shape.get(key)
        if not template:
            if len(self._by_shape) >= _MAX_SHAPES:
                self._by_shape.clear()
            words = _PLACE.sub(r"\1", message[:300]).split()[:_MAX_WORDS] or [""]
            masked = [_VARIABLE.sub(_WILDCARD, word) for word in words]
            template = self._by_shape[key] = self._place(re.sub("[0-9]+", "", program or ""), masked)
        return template

    def _place(self, program: str, words: list[str]) -> Template:
        for template in self._groups.get((program, words[0], len(words)), ()):
            pairs = list(zip(template.words, words, strict=True))
            # The function that logged a Lustre message tells it from all others.
            same_place = all(ours == theirs for ours, theirs in pairs[:2] if theirs.endswith("()"))
            if same_place and sum(ours == theirs for ours, theirs in pairs) >= _LEAST_LIKENESS * len(words):
                template.words = [ours if ours == theirs else _WILDCARD for ours, theirs in pairs]
                return template
        if self._count >= _MAX_TEMPLATES:
            return self._overflow
        digest = hashlib.sha256(repr((program, words)).encode()).hexdigest()[:12]
        return self._add(Template(digest, program, words))

    def _add(self, template: Template) -> Template:
        self._groups[template.program, template.words[0], len(template.words)].append(template)
        self._count += 1
        return template
