"""What a format of saved output has to provide."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath

from collectors.records import Report


@dataclass(frozen=True)
class Format:
    """How to recognise and read saved output."""

    name: str
    recognises: Callable[[str], bool]
    parse: Callable[[str, str], Report]
    #: For formats that are also a tree of files: a file's tree and its name within it, if it is in one.
    locate: Callable[[PurePath], tuple[str, str] | None] | None = None
    parse_tree: Callable[[Iterable[tuple[str, str, str]]], Report] | None = None
    #: True where one device answers in several replies, so that a folder of them is one device.
    folder_is_device: bool = False
    #: Reads a file of any size, given in pieces, and gives its records in parts. With each part comes the host
    #: that it is from, if the file names several.
    stream: Callable[[Iterable[str], str], Iterator[tuple[str, Report]]] | None = None
