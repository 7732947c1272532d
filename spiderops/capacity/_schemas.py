"""What the routes answer. The pages, checks and report read the same."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

from spiderops.rest import Time

OwnerType = Literal["user", "group", "project"]
OwnerOrder = Literal["bytes", "inodes", "growth", "limit"]
MarkName = Literal["slow", "severe", "full"]


class CapacityMark(BaseModel):
    """A date is null if it is not within a year, if the mark is reached, or if there is no forecast."""

    name: MarkName
    fullness: float
    is_reached: bool
    earliest: date | None = None
    expected: date | None = None
    latest: date | None = None
    without_purges: date | None = None


class CapacityGauge(BaseModel):
    """Space in bytes, or inodes."""

    used: int
    usable: int
    fullness: float
    #: The highest fullness of the last 30 days.
    recent_peak: float
    #: How much the peaks' fullness rises in a day. Null with under a week of history, and so no forecast.
    daily_trend: float | None
    purge_period_days: float | None
    marks: list[CapacityMark]


class TargetCapacity(BaseModel):
    id: int
    name: str
    kind: str
    filesystem: str
    read_at: Time
    is_stale: bool
    used_bytes: int | None
    usable_bytes: int | None
    fullness: float | None
    used_inodes: int | None
    usable_inodes: int | None
    inode_fullness: float | None
    #: The highest that its space or its inodes have reached.
    mark: MarkName | None


class TargetForecast(BaseModel):
    space: CapacityGauge | None
    inodes: CapacityGauge | None

    @property
    def gauges(self) -> dict[str, CapacityGauge]:
        return {name: gauge for name, gauge in (("space", self.space), ("inodes", self.inodes)) if gauge}


class OstImbalance(BaseModel):
    emptiest: str
    lowest: float
    fullest: str
    highest: float
    spread: float
    past_slow_mark: int
    past_severe_mark: int


class FileSystemCapacity(TargetForecast):
    id: int
    name: str
    judged_at: Time
    #: Of the newest reading. Stale targets count with their last one.
    read_at: Time
    ost_count: int
    stale_targets: int
    imbalance: OstImbalance | None
    #: Read and written, as the mean of the last week.
    bytes_per_second: float | None


class OwnerCapacity(BaseModel):
    filesystem: str
    type: OwnerType
    owner: int
    read_at: Time
    unknown_targets: int
    used_bytes: int | None
    used_inodes: int | None
    limits: dict[str, int]
    nearest_limit: str | None
    limit_share: float | None
    growth: dict[str, int]


class FileListing(BaseModel):
    filesystem: str
    root: str
    quoted_root: str
    format: str
    taken_at: Time
    is_stale: bool
    files: int
    skipped_records: int


class DirectoryTotals(BaseModel):
    name: str
    path: str
    #: Percent-encoded, and so exact whatever bytes the path holds.
    quoted_path: str
    bytes: int
    files: int
    allocated_bytes: int | None
    last_modified: Time | None
    last_used: Time | None


class DirectoryUsage(DirectoryTotals):
    children: list[DirectoryTotals]
    has_more_children: bool
    listings: list[FileListing]


class PurgeLoss(BaseModel):
    owner: str
    bytes: int
    files: int


class PurgePlan(BaseModel):
    listing: FileListing
    #: The candidates were last created, changed or read before this.
    cutoff: Time
    bytes: int
    files: int
    exempt_bytes: int
    exempt_files: int
    #: Those that spare no file, and so may be misspelt.
    unused_exemptions: list[str]
    fullness: float | None
    fullness_after: float | None
    owners: list[PurgeLoss]


class FileSystemLoad(BaseModel):
    name: str
    fullness: float
    bytes_per_second: float | None
    bytes_per_second_per_ost: float | None
    is_past_severe_mark: bool


class ProjectMove(BaseModel):
    type: OwnerType
    owner: int
    source: str
    destination: str
    bytes: int
    bytes_per_second: float
    after: list[FileSystemLoad]


class ProjectBalance(BaseModel):
    now: list[FileSystemLoad]
    #: How many projects were considered.
    project_count: int
    moves: list[ProjectMove]
