"""What the REST routes answer."""

from ninja import Schema

from spiderops.rest import Time
from spiderops.surveys._history import Change, Target
from spiderops.surveys._suspects import Suspects
from spiderops.surveys.bins import Failure, Spread


class SurveyRound(Schema):
    id: int
    name: str
    time: Time
    is_baseline: bool


class SurveyRoundCounts(SurveyRound):
    files: int
    results: int
    failed: int


class SurveyFile(Schema):
    file: str
    tool: str
    results: int
    failed: int
    already_loaded: bool
    rounds: list[SurveyRound]


class SurveyUpload(Schema):
    files: list[SurveyFile]
    warnings: list[str]


class SurveyUnit(Schema):
    name: str
    ssu: str | None
    test: str
    mib_s: float
    below_fastest: float
    below_mean: float
    bin: str
    repeats: int
    peers: int
    leb: float
    peb: float
    change: float | None
    component_id: int | None
    suspects: Suspects | None


class SurveyRun(Schema):
    file: str
    tool: str
    loaded_at: Time
    loaded_by: str
    warnings: list[str]


class SurveyBins(Schema):
    round: SurveyRound
    acceptance_limit: float
    production_limit: float
    tests: list[Spread]
    #: Of the units of all pages together.
    count: int
    units: list[SurveyUnit]
    failed: list[Failure]
    runs: list[SurveyRun]


class SurveyTest(Schema):
    test: str
    rounds: int
    results: int
    first: Time
    last: Time


class SurveyHistoryRound(Schema):
    round: SurveyRound
    spread: Spread | None
    failed: int
    against_baseline: Change | None


class SurveySpell(Schema):
    name: str
    ssu: str | None
    start: Time
    runs: int
    seconds: float
    ongoing: bool


class SurveyLowSpells(Schema):
    quantile: float
    threshold_mib_s: float
    spells: int
    ongoing: int
    single_run_share: float | None
    median_runs: float | None
    median_seconds: float | None
    longest: SurveySpell | None


class SurveyHistory(Schema):
    test: str
    baseline: SurveyRound | None
    best_mib_s: float | None
    rounds: list[SurveyHistoryRound]
    omitted_rounds: int
    targets: list[Target]
    low_spells: list[SurveyLowSpells]


class SurveyLayerLoss(Schema):
    operation: str
    lower: str
    upper: str
    lower_round: SurveyRound
    upper_round: SurveyRound
    lower_mib_s: float
    upper_mib_s: float
    loss: float
    basis: str
    targets: int | None
