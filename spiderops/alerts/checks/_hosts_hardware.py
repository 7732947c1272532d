"""Checks on what a server's disks and its BMC say of themselves."""

from collections.abc import Iterator

from django.db.models import F, Q

from spiderops.alerts._wording import some_of
from spiderops.alerts.checks._hosts_shared import AS_SEEN, most_seen, normal_count
from spiderops.alerts.checks._readings import ago, as_of, expected, staleness
from spiderops.alerts.results import Problem, Result, Status
from spiderops.alerts.rules import Check, Context, Rule
from spiderops.inventory.models import Reading
from spiderops.inventory.whereabouts import locate_disks

SMART_FAILING = Rule(
    name="smart-failing",
    urgency="ticket",
    meaning="A disk predicts its own failure, or its bad sectors, errors or wear are past their limits.",
    advice="Replace it; check the serial number first.",
    limits={"reallocated_sectors": 50, "pending_sectors": 0, "uncorrected_errors": 0, "life_used": 0.9},
)
SERVER_POWER = Rule(
    name="server-power",
    urgency="ticket",
    meaning="A server's power supply has failed, has lost its input or is gone.",
    advice="Check the supply's cord and its feed. If it has power, replace it.",
    hold=180,
    limits={"enough_supplies": AS_SEEN},
)
SERVER_FAN = Rule(
    name="server-fan",
    urgency="ticket",
    meaning="A server's fan is past its BMC's limits, or is gone.",
    advice="Replace the fan.",
    hold=300,
    limits={"enough_fans": AS_SEEN},
)
SERVER_TEMPERATURE = Rule(
    name="server-temperature",
    urgency="ticket",
    meaning="A temperature in a server is past its BMC's limits.",
    advice="If its neighbours are warm too, check the room's cooling. If not, check its fans and its airflow.",
    hold=300,
)
SERVER_VOLTAGE = Rule(
    name="server-voltage",
    urgency="ticket",
    meaning="A voltage in a server is past its BMC's limits.",
    advice="For VBAT, replace the board's battery. For any other, have the board and its supplies checked.",
    hold=300,
)
SERVER_HARDWARE = Rule(
    name="server-hardware",
    urgency="ticket",
    meaning="A server's BMC reports a fault in a processor, memory, a drive, a battery or another part.",
    advice="Read the BMC's log with `ipmitool sel elist`, and replace the part that the sensor names.",
    hold=300,
)
_BY_SUBJECT = {
    "power": SERVER_POWER,
    "fan": SERVER_FAN,
    "temperature": SERVER_TEMPERATURE,
    "voltage": SERVER_VOLTAGE,
    "other": SERVER_HARDWARE,
}
_COUNTED = {"power": "supplies", "fan": "fans"}


def check_smart(context: Context) -> Result:
    readings = expected("disk").filter(aspect="smart", missing_since=None)
    doubtful = Q(values__failure_predicted=True) | Q(values__critical_warning__gt=0)
    doubtful |= Q(values__has_key="failing_attributes")
    for name in SMART_FAILING.limits:
        doubtful |= Q(**{f"values__{name}__gt": context.lowest_limit(SMART_FAILING, name)})
    suspects = list(readings.filter(doubtful).order_by("component__name"))
    places = locate_disks([each.component_id for each in suspects])
    problems = []
    for reading in suspects:
        if signs := list(_signs(context, reading)):
            disk, place = reading.component, places[reading.component_id]
            where = f"{reading.values.get('seen_as', 'a disk')} on {reading.source.node}"
            text = f"disk {disk} ({where}){f' {place}' if place.slot else ''} {', '.join(signs)}"
            status: Status = "critical" if reading.values.get("failure_predicted") else "warning"
            problems.append(SMART_FAILING.problem(status, text + as_of(reading, context.now), disk.id))
    # A disk that sleeps through a poll keeps its old reading, which is no fault of the source.
    awake = readings.filter(seen_at__gte=F("source__last_success"))
    return Result("disks read by SMART", readings.count(), problems + staleness(awake, context.now, ["smart"]))


def _signs(context: Context, reading: Reading) -> Iterator[str]:
    values = reading.values
    if values.get("failure_predicted"):
        yield "predicts its own failure"
    if values.get("critical_warning"):
        yield f"gives critical warning {values['critical_warning']:#04x}"
    if "failing_attributes" in values:
        yield f"fails on {some_of(values['failing_attributes'])}"
    for name in SMART_FAILING.limits:
        if name in values and context.above(SMART_FAILING, name, reading.component, values[name]):
            worn = f"has used {values[name]:.0%} of its life"
            yield worn if name == "life_used" else f"has {values[name]} {name.replace('_', ' ')}"


def check_ipmi(context: Context) -> Result:
    readings = expected("bmc").filter(missing_since=None)
    # Counts that fell, and faults. The sensors of a healthy server need not leave the database.
    counts = readings.values_list("component_id", "component__attributes", "values__fans", "values__supplies")
    fewer = [
        bmc
        for bmc, attributes, *now in counts
        for parts, count in zip(("fans", "supplies"), now, strict=True)
        if count is not None and most_seen(attributes, parts) > count
    ]
    lists = [f"{subject}_{plural}" for subject in _BY_SUBJECT for plural in ("faults", "warnings")]
    doubtful = readings.filter(Q(values__has_any_keys=lists) | Q(component_id__in=fewer)).order_by("component__name")
    problems = [problem for reading in doubtful for problem in _sensor_problems(context, reading)]
    for gone in expected("bmc").exclude(missing_since=None):
        advice = "Check that ipmitool is installed and that the ipmi_si and ipmi_devintf modules are loaded."
        text = f"{gone.component} was last found {ago(gone.seen_at, context.now)}"
        problems.append(Problem("unknown", text, advice, gone.component_id))
    return Result("BMCs", readings.count(), problems + staleness(readings, context.now, ["ipmi"]))


def _sensor_problems(context: Context, reading: Reading) -> Iterator[Problem]:
    bmc, values = reading.component, reading.values
    for subject, rule in _BY_SUBJECT.items():
        faults = values.get(f"{subject}_faults", [])
        signs = faults + values.get(f"{subject}_warnings", [])
        if (parts := _COUNTED.get(subject, "")) in values:
            normal = normal_count(context, rule, parts, bmc)
            if values[parts] < normal:
                signs.append(f"only {values[parts]} of its {normal} {parts} answer")
        if signs:
            kind = "hardware" if subject == "other" else subject
            text = f"{bmc.attributes['host']} has a {kind} fault: {some_of(signs, '; ')}{as_of(reading, context.now)}"
            yield rule.problem("critical" if faults else "warning", text, bmc.id)


CHECKS = (Check("smart", check_smart, (SMART_FAILING,)), Check("ipmi", check_ipmi, tuple(_BY_SUBJECT.values())))
