"""What the routes and `spiderops top --json` give, and what the pages are made from."""

from typing import Literal, get_args

from ninja import Field, Schema

from spiderops.rest import Time

Group = Literal["jobs", "users", "accounts", "clients"]
Measure = Literal[
    "bandwidth",
    "read",
    "write",
    "ops",
    "metadata",
    "open",
    "close",
    "create",
    "unlink",
    "getattr",
    "setattr",
    "rename",
    "sync",
]
#: The columns of the history that each measure adds up.
MEASURES: dict[str, tuple[str, ...]] = {name: (f"{name}_ops",) for name in get_args(Measure)} | {
    "bandwidth": ("read_bytes", "write_bytes"),
    "read": ("read_bytes",),
    "write": ("write_bytes",),
    "ops": ("ops",),
}


class JobOut(Schema):
    id: str
    label: str | None = Field(description="As the scheduler shows it. Null if no list has the job.")
    name: str | None
    user: str | None
    account: str | None
    nodes: str | None
    node_count: int | None
    start: Time | None
    end: Time | None
    state: str | None
    listed_at: Time | None = Field(description="How old its state is.")
    by_client: bool = Field(description="Some of its work was told from its nodes' traffic, not by job stats.")
    shared_nodes: bool = Field(description="Some of that is an estimate, since other jobs had the same nodes.")


class Work(Schema):
    share: float = Field(description="Of the measure that was asked for.")
    per_second: dict[str, float]
    total: dict[str, float] | None = Field(description="Over the span. Null for the latest polls.")


class RankedWork(Work):
    name: str = Field(description="A job's id, a user, an account, or a client's NID.")
    job: JobOut | None = None
    node: str | None = Field(None, description="A client's name, where it is known.")
    jobs: list[str] = Field([], description="The latest jobs that ran on a client.")


class WorkRanking(Schema):
    group: Group
    by: Measure
    start: Time | None = Field(description="Null for the latest polls.")
    end: Time | None = Field(description="For the latest polls, the time of the oldest of them.")
    items: list[RankedWork]
    remainder: Work | None = Field(description="All other work, named or not. Null if nothing was read.")
    stale_sources: int = Field(0, description="For the latest polls: how many servers' figures are left out.")


class Place(Schema):
    name: str
    component_id: int
    server: str | None
    per_second: dict[str, float]


class JobDetail(Schema):
    job: JobOut
    other_runs: list[JobOut] = Field(description="Of the same id: it was requeued, or the id was used again.")
    start: Time
    end: Time
    total: dict[str, float] | None = Field(description="Null if it was not among the heavy jobs in the span.")
    places_start: Time | None = Field(description="Targets and servers are of its last active minutes in the span.")
    places_end: Time | None
    targets: list[Place]
    servers: list[Place]


class JobLine(Schema):
    name: str
    points: list[tuple[Time, float]]


class JobSeries(Schema):
    unit: str
    start: Time
    end: Time
    step: int
    series: list[JobLine]


class PostedJobs(Schema):
    jobs: int = Field(description="How many of those posted have started.")
    added: int
    updated: int
    warnings: list[str]
