"""Which unit a result is about. Most tools name none, or give a name that only holds on one server."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from collectors.benchmarks._results import Benchmark, Result, storable

NAME_SOURCES = ("auto", "device", "file", "folder")

_OST = re.compile(r"[A-Za-z0-9]{1,32}-OST[0-9a-fA-F]{4}(?![0-9a-zA-Z])")
_TARGET = re.compile(r"(?<![a-z])(ost|rg|lun|vd|raid_?group|group|target|vol|volume)[-_]?[0-9]", re.I)
_REPEAT = re.compile(
    r"[-_. ]?(?<![a-z])(run|rep|repeat|round|pass|try|trial|iter|iteration)[-_ ]?[0-9]+(?![a-z0-9])", re.I
)
_STAMP = re.compile(r"[-_. ]?(?<![0-9a-z])(19|20)\d\d-?[01]\d-?[0-3]\d([-_@T]?\d\d[-:]?\d\d([-:]?\d\d)?)?(?!\d)", re.I)
_ENDING = re.compile(r"(\.(gz|txt|out|log|json|dat|csv|summary|detail))+$", re.I)
_LASTING_DEVICE = re.compile(r"/dev/(mapper/(?!mpath)|disk/by-(id|uuid|label)/)")


def is_target(name: str) -> bool:
    return bool(_TARGET.search(name))


def is_local(device: str) -> bool:
    return not (_LASTING_DEVICE.match(device) or is_target(device))


def target_in(path: str) -> str | None:
    """The target that a file or its folder is named after."""
    # A folder's name must start as a target's does, since a mistake would merge all the files in it.
    for part, mentions in ((_stem(path), _TARGET.search), (PurePath(path).parent.name, _TARGET.match)):
        if found := _OST.search(part):
            return found[0]
        if mentions(part):
            return _without_repeats(part)
    return None


def name_from_file(file: str) -> str:
    # The time stays: the surveys' default file names differ in nothing else, whichever OST they are of.
    return target_in(file) or _REPEAT.sub("", _stem(file)).strip("-_. ") or "unnamed"


def name_by(benchmark: Benchmark, source: str) -> Benchmark:
    """Follow the user's word on where the names are, one of NAME_SOURCES."""
    if source == "auto":
        return benchmark
    path = benchmark.file
    name = storable({"file": _stem(path), "folder": PurePath(os.path.abspath(path)).parent.name}.get(source, ""))
    results = [replace(each, name=name or each.name, is_local=False) for each in benchmark.results]
    return replace(benchmark, results=results)


def tell_apart(results: Sequence[Result]) -> tuple[list[Result], list[str]]:
    """Where files give one local name for one test, put what differs in their paths before it. Also gives warnings.

    Taking two drives for repeats of one would hide the slower, so only paths that say so count as repeats.
    """
    origins: dict[tuple[str, str], dict[str, tuple[str, ...]]] = defaultdict(dict)
    for each in results:
        if each.is_local and each.file not in origins[each.name, each.test]:
            origins[each.name, each.test][each.file] = _origin(each.file, each.name)
    prefixes: dict[tuple[str, str], str] = {}
    for (name, _), files in origins.items():
        if len(set(files.values())) > 1:
            shared = set.intersection(*map(set, files.values()))
            for file, parts in files.items():
                prefixes[name, file] = "/".join([part for part in parts if part not in shared] or parts)
    named = [
        replace(each, name=f"{prefixes[each.name, each.file]}:{each.name}")
        if each.is_local and (each.name, each.file) in prefixes
        else each
        for each in results
    ]
    warnings = [
        f"{name} is in several files, and was taken for a different unit in each; name by `device` if they are repeats"
        for name in sorted({name for name, _ in prefixes})
    ]
    return named, warnings


def _origin(file: str, name: str) -> tuple[str, ...]:
    device = PurePath(name).name
    # As in sdb-1.json and sdb-2.json.
    stem = re.sub(rf"(?<={re.escape(device)})[-_.][0-9]{{1,2}}$", "", _stem(file))
    return tuple(filter(None, map(_without_repeats, (*PurePath(file).parent.parts, stem))))


def _stem(path: str) -> str:
    return _ENDING.sub("", PurePath(path).name)


def _without_repeats(name: str) -> str:
    return _STAMP.sub("", _REPEAT.sub("", name)).strip("-_. /")
