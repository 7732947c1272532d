"""What every parser returns."""

from dataclasses import dataclass, field

Value = int | float | str | bool | list[str]


@dataclass(slots=True)
class Record:
    """One component as one source describes it.

    Values are in bytes, seconds and counts, and counters are cumulative. An unknown value is left out.
    """

    kind: str
    source: str
    id: dict[str, Value]
    values: dict[str, Value] = field(default_factory=dict)
    #: The device's own time of reading, in seconds. Only differences count: some clocks start at boot.
    clock: float | None = None
    #: Changes whenever the counters restart.
    epoch: str | None = None


@dataclass(frozen=True, slots=True)
class Notice:
    """Something in the input that was skipped, and why."""

    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place}: {self.message}"


@dataclass(slots=True)
class Report:
    records: list[Record] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    #: Record sources that were read in full, so that a component they do not list is really gone.
    complete: set[str] = field(default_factory=set)

    def warn(self, file: str, line: int | None, message: str) -> None:
        self.notices.append(Notice(file, line, message))

    def extend(self, other: "Report") -> None:
        self.records += other.records
        self.notices += other.notices
        self.complete |= other.complete


class CollectionError(Exception):
    """A source gave nothing usable. The message is for the operator."""
