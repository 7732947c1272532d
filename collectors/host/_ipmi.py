"""A server's sensors, from `ipmitool sensor`, `sdr` and `sdr elist`, and its BMC's version from `mc info`."""

import re
from dataclasses import dataclass, field

from collectors.host._values import known, label
from collectors.records import CollectionError, Record, Report, Value
from collectors.sources import ABSENT, ServerSource
from collectors.text import excerpt
from collectors.transports import CommandResult

_SOURCE = "ipmi"
# Of the three lists, only this one puts the states of discrete sensors into words.
_SENSORS = ("ipmitool", "-I", "open", "sdr", "elist")
_VERSION = ("ipmitool", "-I", "open", "mc", "info")
_STATE = re.compile(r"ok|n[as]|[lu]?(?:nc|cr|nr)|0x[0-9a-f]{4}")
_NUMBER = r"-?[0-9]{1,12}(?:[.,][0-9]{1,6})?"
_READING = re.compile(rf"(?P<number>{_NUMBER}) (?P<unit>[^,]+)(?:, (?P<events>.*))?")
_FIRMWARE = re.compile(r"^Firmware Revision +: (\S+)", re.MULTILINE)
#: The name of a reading in each unit, and what it is a reading of.
_UNITS = {
    "degrees C": ("temperature_celsius", "temperature"),
    "degrees F": ("temperature_celsius", "temperature"),
    "RPM": ("speed_rpm", "fan"),
    "Volts": ("volts", "voltage"),
    "Watts": ("watts", "power"),
    "Amps": ("amperes", "power"),
}
_LIMITS = [f"lower_{each}" for each in ("non_recoverable", "critical", "non_critical")]
_LIMITS += [f"upper_{each}" for each in ("non_critical", "critical", "non_recoverable")]
_STATUS = {"nc": "warning", "cr": "critical", "nr": "critical", "na": "absent", "ns": "absent"}
_SUPPLY_ENTITY = "10."
_OF_SUPPLY = re.compile(r"(?<![a-z])(?:psu?|p/s|power[ _]suppl[a-z]+)(?![a-z])", re.IGNORECASE)
_SUBJECTS = {"fan": "fan", "power": "power|pwr", "temperature": "temp|therm", "voltage": r"volt|vbat|[0-9]v\b| pg\b"}
#: The names that boards give each rail, and its nominal voltage.
_RAILS = {
    "rail_12v_volts": (r"(?<![0-9.-])12(?:\.0)? ?v", 12),
    # `1V5` is 1.5 V.
    "rail_5v_volts": (r"(?<![0-9.-])(?<![0-9]v)5(?:\.0)? ?v", 5),
    "rail_3v3_volts": (r"^(?!.*bat).*(?<![0-9.])3(?:\.3 ?v|v3)", 3.3),
    "battery_volts": (r"bat", 3),
}
_LEAST_MAINS_VOLTS = 80
# `ipmitool sensor` gives a discrete sensor's bits, but not the type that gives them meaning. Its name has to do.
_BITS = {
    re.compile(r"(?:psu?|power supply)[ _]?[0-9]+(?:[ _]status)?|status[ _]psu?[0-9]+", re.IGNORECASE): (
        *("Presence detected", "Failure detected", "Predictive failure", "Power Supply AC lost"),
        *("AC lost or out-of-range", "AC out-of-range, but present", "Config Error"),
    ),
    re.compile(r".*redundan.*|fans|power supplies", re.IGNORECASE): (
        *("Fully Redundant", "Redundancy Lost", "Redundancy Degraded", "Non-Redundant"),
        *("Non-Redundant", "Non-Redundant: Insufficient Resources"),
    ),
}
# The wordings are those of ipmitool's ipmi_sel.h. A sensor's states are joined by commas, and a short word such as
# a battery's `Low` counts only as a whole state. `Disabled` alone is also what a sensor that is switched off says.
_BROKEN = re.compile(
    r"(?<!predictive )\bfailure\b|\bfailed\b|\bfault\b|AC lost|Insufficient Resources|Thermal Trip|Overtemperature"
    r"|\bIERR\b|Uncorrectable|Unrecoverable|\bFatal\b|PCI [PS]ERR|Memory Device Disabled|Presence detected, Disabled"
    r"|(?:^|, )Parity(?:,|$)|(?:to|Lower|Upper) (?:Critical|Non-recoverable)|to Off ?Line|Install Error"
    r"|No (?:usable )?system memory|BIOS corruption",
    re.IGNORECASE,
)
_WEAK = re.compile(
    r"Predictive Failure(?! Deasserted)|out-of-range|Config(?:uration)? Error|Redundancy (?:Lost|Degraded)"
    r"|Non-Redundant|Limit Exceeded|(?:to|Bus) Degraded|(?:to|Lower|Upper) Non-critical|(?:^|, )Low(?:,|$)"
    r"|ECC logging limit|memory error logging disabled|In Critical Array|Rebuild Aborted|CPU voltage mismatch",
    re.IGNORECASE,
)
#: Names of sensors whose `State Asserted` is bad news.
_NAMES_FAULT = re.compile(r"fail|(?<!de)fault|(?:cat|\bi|mc)[ _]?err|therm(?:al)?[ _]?trip", re.IGNORECASE)


@dataclass
class _Sensor:
    name: str
    state: str
    number: float | None = None
    unit: str = ""
    events: str = ""
    entity: str = ""
    limits: dict[str, float] = field(default_factory=dict)

    @property
    def is_of_supply(self) -> bool:
        return self.entity.startswith(_SUPPLY_ENTITY) or bool(_OF_SUPPLY.search(self.name))

    @property
    def subject(self) -> str:
        """A dead supply's own fan and voltage fail with it, and are the same repair."""
        if self.is_of_supply:
            return "power"
        if self.unit in _UNITS:
            return _UNITS[self.unit][1]
        return next((each for each, words in _SUBJECTS.items() if re.search(words, self.name.lower())), "other")

    @property
    def status(self) -> str:
        # A discrete sensor's state is `ok` whenever it could be read, whatever it says.
        asserts_fault = "state asserted" in self.events.lower() and _NAMES_FAULT.search(self.name)
        by_limits = _STATUS.get(self.state[-2:], "ok")
        if by_limits == "critical" or asserts_fault or _BROKEN.search(self.events):
            return "critical"
        if _WEAK.search(self.events):
            return "warning"
        return "unknown" if self.state.startswith("0x") and not self.events else by_limits

    def __str__(self) -> str:
        reading = "" if self.number is None else f"{self.number:g} {self.unit.replace('degrees ', '°')}"
        said = ", ".join(filter(None, [reading, self.events]))
        return f"{self.name}: {said or self.state}"


def recognises(text: str) -> bool:
    rows = [line for line in text[:8192].split("\n") if "|" in line]
    return sum(bool(_sensor(row)) for row in rows) > len(rows) / 2


def parse(text: str, file: str) -> Report:
    """A record for each sensor, and one for the BMC that sums them up."""
    report, sensors = Report(), []
    for number, line in enumerate(text.split("\n"), 1):
        if sensor := _sensor(line):
            sensors.append(sensor)
        # A prompt may show a pipeline.
        elif "|" in line and "ipmitool" not in line:
            report.warn(file, number, f"not a sensor's row: {excerpt(line)}")
    report.records += [_record(sensor, position) for position, sensor in enumerate(sensors, 1)]
    if sensors:
        firmware = _FIRMWARE.search(text)
        names = known(firmware=label(firmware[1]) if firmware else None)
        report.records.append(Record("bmc", _SOURCE, names, _summary(sensors, is_whole=not report.notices)))
    return report


def _sensor(line: str) -> _Sensor | None:
    match [label(cell) for cell in line.split("|", 10)]:
        case [name, value, unit, state, *limits] if len(limits) == len(_LIMITS) and _STATE.fullmatch(state):
            if not re.fullmatch(rf"na|0x[0-9a-f]+|{_NUMBER}", value):
                return None
            sensor = _Sensor(name, state, _number(value), unit)
            sensor.limits = {
                key: n for key, each in zip(_LIMITS, limits, strict=True) if (n := _number(each)) is not None
            }
            if state.startswith("0x"):
                sensor.events = _decode(name, int(state[2:4], 16))
            return sensor
        case [name, number, state, entity, reading] if re.fullmatch("[0-9A-F]{2}h", number) and _STATE.fullmatch(state):
            return _with_reading(_Sensor(name, state, entity=entity), reading)
        case [name, reading, state] if _STATE.fullmatch(state) and re.match(r"-?[0-9]|(?i:no[ t]|disabled)", reading):
            if not re.fullmatch(r"0x[0-9a-f]{2}", reading):
                return _with_reading(_Sensor(name, state), reading)
            # This byte is the maker's to use. Where it starts with presence, it repeats the states.
            bits = int(reading, 16)
            events = _decode(name, bits) if bits & 1 and bits < 16 else ""
            return _Sensor(name, reading if state == "ok" else state, events=events)
    return None


def _with_reading(sensor: _Sensor, reading: str) -> _Sensor:
    if found := _READING.fullmatch(reading):
        sensor.number, sensor.unit, sensor.events = _number(found["number"]), found["unit"], found["events"] or ""
    else:
        sensor.events = reading
    return sensor


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(_NUMBER, text) else None


def _decode(name: str, bits: int) -> str:
    meanings = next((each for names, each in _BITS.items() if names.fullmatch(name)), ())
    return ", ".join(meaning for bit, meaning in enumerate(meanings) if bits >> bit & 1)


def _measured(sensor: _Sensor, number: float) -> float:
    return round((number - 32) / 1.8, 3) if sensor.unit == "degrees F" else number


def _record(sensor: _Sensor, position: int) -> Record:
    # Names repeat, so the place in the list tells sensors apart.
    names = known(name=sensor.name, position=position, entity=sensor.entity, subject=sensor.subject)
    values = known(status=sensor.status, state=sensor.state, events=sensor.events)
    if sensor.number is not None and sensor.unit in _UNITS:
        values[_UNITS[sensor.unit][0]] = _measured(sensor, sensor.number)
    elif sensor.number is not None:
        values |= known(reading=sensor.number, unit=sensor.unit)
    values |= {name: _measured(sensor, limit) for name, limit in sensor.limits.items()}
    return Record("ipmi_sensor", _SOURCE, names, values)


def _summary(sensors: list[_Sensor], *, is_whole: bool) -> dict[str, Value]:
    def numbers(name: str, words: str = "", *, of_supply: bool = False) -> list[float]:
        return [
            _measured(each, each.number)
            for each in sensors
            if each.number is not None and _UNITS.get(each.unit, ("",))[0] == name
            if each.is_of_supply == of_supply and re.search(words, each.name.lower())
        ]

    heat = "temperature_celsius"
    # Some servers meter their whole draw, and others only each supply's input.
    draw = max(numbers("watts", "meter|consum|total|sys|pwr.?in|power.?in|level"), default=None)
    inputs = numbers("watts", r"input|(?<![a-z])p?in\b", of_supply=True)
    values = known(
        inlet_celsius=max(numbers(heat, "inlet") or numbers(heat, "ambient|front"), default=None),
        hottest_celsius=max(numbers(heat), default=None),
        slowest_fan_rpm=min(numbers("speed_rpm"), default=None),
        power_watts=sum(inputs) if draw is None and inputs else draw,
    )
    values |= _voltages(sensors)
    if is_whole:
        values["fans"] = sum(each.subject == "fan" and each.number is not None for each in sensors)
        values["supplies"] = sum(
            each.subject == "power" and "presence detected" in each.events.lower() for each in sensors
        )
    lists = {
        f"{subject}_sensors": [
            str(each)
            for each in sensors
            if each.subject == subject and each.status != "absent" and (each.number is not None or each.events)
        ]
        for subject in _SUBJECTS
    }
    for subject in (*_SUBJECTS, "other"):
        for status, plural in (("critical", "faults"), ("warning", "warnings")):
            lists[f"{subject}_{plural}"] = [
                str(each) for each in sensors if (each.subject, each.status) == (subject, status)
            ]
    return values | {name: each for name, each in lists.items() if each}


def _voltages(sensors: list[_Sensor]) -> dict[str, Value]:
    """Of several sensors on one rail, the one that is furthest off."""
    read = [(each, each.number) for each in sensors if each.unit == "Volts" and each.number is not None]
    values = known(input_volts=min((volts for _, volts in read if volts > _LEAST_MAINS_VOLTS), default=None))
    for name, (words, nominal) in _RAILS.items():
        # A supply that is unplugged reads zero, while its partner holds the rail up.
        found = [volts for each, volts in read if not each.is_of_supply and re.search(words, each.name.lower())]
        if found:
            values[name] = max((abs(volts - nominal), volts) for volts in found)[1]
    return values


def _command(sudo: str) -> str:
    return (
        f"command -v ipmitool >/dev/null || exit {ABSENT}; "
        f"[ -e /dev/ipmi0 ] || [ -e /dev/ipmi/0 ] || [ -e /dev/ipmidev/0 ] || exit {ABSENT}; "
        f"{sudo}{' '.join(_VERSION)} && {sudo}{' '.join(_SENSORS)}"
    )


def _parse_reply(result: CommandResult) -> Report:
    if result.status == ABSENT:
        return Report(complete={_SOURCE})
    report = parse(result.stdout, "ipmitool")
    report.records = [record for record in report.records if record.kind == "bmc"]
    if not report.records:
        raise CollectionError(f"ipmitool, which needs root, listed no sensors: {excerpt(result.stderr)}")
    if result.status:
        report.warn("ipmitool", None, f"ended with status {result.status}: {excerpt(result.stderr)}")
        # A list that broke off would read as fans and supplies that are gone.
        for name in ("fans", "supplies"):
            report.records[0].values.pop(name, None)
    if not report.notices:
        report.complete.add(_SOURCE)
    return report


IPMI = ServerSource(
    _SOURCE,
    _command,
    "/proc/zoneinfo",
    _parse_reply,
    privileged=(_VERSION, _SENSORS),
    programs=(("ipmitool", "ipmitool"),),
    by_default=False,
    least_interval=120,
)
