"""From the parts of one array that are not as they should be, to its faults. A cause hides its symptoms."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from collectors.raid.model import PARITY
from spiderops.alerts.checks import _arrays_rules as rules
from spiderops.alerts.checks._arrays_parts import Part
from spiderops.alerts.results import Problem
from spiderops.times import describe_age

_CHARGING = ("learning", "maintenanceCharging", "fullCharging", "charging")
_NOT_FITTED = ("empty", "notInConfig")
_JOINING = ("rebuilding", "replaced")
_ABOUT_TO_FAIL = ("preFailCopy", "preFailCopyPending")
_TOO_HOT = ("critical", "maxTempExceed")
_HOT = (*_TOO_HOT, "warning", "nominalTempExceed")
_HALTED = ("paused", "suspended")
_AWAITS_SPARE = "waiting for a spare"
_NO_REDUNDANCY_ADVICE = "Start a rebuild now: assign a spare, or replace a failed disk. Pull no disk that works."
# An S2A lists only what has failed, by name: the array's value, its rule, and the words for one name.
_LISTED = (
    ("failed_disk_names", rules.DISK_FAILED, "disk {} has failed"),
    ("failed_power_supply_names", rules.ARRAY_POWER, "power supply {} has failed"),
    ("failed_fan_names", rules.ARRAY_FAN, "fan {} has failed"),
    ("critical_thermal_sensor_names", rules.ARRAY_TEMPERATURE, "{} is past its critical temperature"),
    ("warning_thermal_sensor_names", rules.ARRAY_TEMPERATURE, "{} is past its warning temperature"),
)


def judge_array(array_id: int, name: str, parts: list[Part]) -> list[Problem]:
    return _Array(array_id, name, parts).problems()


class _Array:
    """Each step takes the parts that it tells of or explains. What is left at the end needs attention."""

    def __init__(self, array_id: int, name: str, parts: list[Part]) -> None:
        self._id, self._name, self._all = array_id, name, parts
        self._left = dict.fromkeys(each for each in parts if each.status not in _NOT_FITTED)
        self._lacks_controller = any(each.is_broken for each in self._of("controller"))

    def problems(self) -> list[Problem]:
        found = [*self._lost_enclosures(), *self._groups(), *self._disks(), *self._controllers(), *self._paths()]
        found += [*self._surroundings(), *self._listed()]
        found += [*self._cache(found), *self._spares()]
        return found + list(self._rest(is_explained=bool(found)))

    def _of(self, *kinds: str) -> list[Part]:
        return [each for each in self._left if each.kind in kinds]

    def _take(self, *parts: Part) -> None:
        for part in parts:
            self._left.pop(part, None)

    def _lost_enclosures(self) -> Iterator[Problem]:
        for enclosure in self._of("enclosure"):
            inside = [each for each in self._all if each.enclosure and each.enclosure[0] == enclosure.id]
            lost = [each for each in inside if each.kind == "disk" and each.is_broken]
            if not (lost and (enclosure.is_broken or (enclosure.status == "critical" and len(lost) > 2))):
                continue
            hit = {each.group for each in lost} - {None}
            groups = [each for each in self._all if each.id in hit]
            failed = sum(each.status == "failed" for each in groups)
            self._take(enclosure, *inside, *groups, *(each for each in self._of("volume") if each.group in hit))
            words = f"{enclosure.state}, with {len(lost)} disks of {len(hit)} RAID groups"
            words += f", of which {failed} failed" if failed else ""
            problem = enclosure.problem(rules.ENCLOSURE_PATH_LOST, "critical", words, "page")
            yield replace(problem, advice="Check its power and cables. Pull no disk.")

    def _groups(self) -> Iterator[Problem]:
        for group in self._of("raid_group"):
            volumes = [each for each in self._of("volume") if each.group == group.id]
            if group.status in ("failed", "degraded") or group.is_rebuilding:
                self._take(*(each for each in volumes if group.status == "failed" or each.status != "failed"))
                yield from self._group(group, volumes)
        # Volumes that are worse off than their group says, or whose group is not known.
        for volume in self._of("volume"):
            if volume.status in ("failed", "degraded") or volume.is_rebuilding:
                yield from self._group(volume, [])
        for array in self._of("array"):
            if array.status == "failed" and not any(
                each.status == "failed" for each in self._all if each.kind == "raid_group"
            ):
                broken = [each for each in self._of("disk") if each.is_broken]
                self._take(array, *broken)
                words = "; ".join([array.state, *(f"{each} {each.state}" for each in broken[:4])])
                yield array.problem(rules.GROUP_FAILED, "critical", words)

    def _group(self, group: Part, volumes: list[Part]) -> Iterator[Problem]:
        self._take(group)
        own_group = group.id if group.kind == "raid_group" else group.group
        disks = [each for each in self._of("disk") if own_group and each.group == own_group]
        broken = [each for each in disks if each.is_broken]
        culprits = broken or [each for each in disks if each.values.get("failure_predicted")]
        work = [each for each in (group, *volumes) if each.is_rebuilding]
        stall = next(filter(None, map(_stall, work)), "")
        progress = next(
            (f", {each.values['progress_percent']:.0f}% done" for each in work if "progress_percent" in each.values), ""
        )
        rebuild = (f"its rebuild {stall}" if stall else "it is rebuilding") + progress if work else ""
        losses = "; ".join(f"{each} {each.state}" for each in broken[:4])
        if group.status == "failed":
            self._take(*broken)
            yield group.problem(rules.GROUP_FAILED, "critical", "; ".join(filter(None, [group.state, losses])))
        elif group.status == "degraded" and _redundancy(group, disks, work) == 0:
            self._take(*broken)
            words = "; ".join(filter(None, ["has no redundancy left", losses, rebuild]))
            problem = group.problem(rules.GROUP_DEGRADED, "critical", words, "page")
            yield problem if work and not stall else replace(problem, advice=_NO_REDUNDANCY_ADVICE)
        elif stall == f"is {_AWAITS_SPARE}":
            yield group.problem(rules.NO_SPARES, "warning", f"is {group.status}, and {rebuild}")
        elif stall:
            yield group.problem(rules.REBUILD_STALLED, "warning", f"is {group.status}, and {rebuild}")
        # Some arrays take a failed disk out of its group.
        elif group.status == "degraded" and not culprits and not (work and self._has_failed_stray()):
            yield group.problem(rules.GROUP_DEGRADED, "warning", f"is degraded; {rebuild}" if work else None)

    def _has_failed_stray(self) -> bool:
        return any(each.is_broken and not each.group for each in self._of("disk"))

    def _disks(self) -> Iterator[Problem]:
        for disk in self._of("disk"):
            if disk.is_broken:
                yield disk.problem(rules.DISK_FAILED, "critical")
            elif disk.values.get("failure_predicted") or disk.status in _ABOUT_TO_FAIL:
                yield disk.problem(rules.DISK_FAILURE_PREDICTED, "warning", "predicts its own failure")
            elif disk.status not in _JOINING:
                continue
            self._take(disk)

    def _controllers(self) -> Iterator[Problem]:
        for controller in self._of("controller"):
            if controller.is_broken:
                # What sits in a dead controller cannot be read.
                inside = self._of("battery", "cache_memory", "cache_backup")
                self._take(controller, *(each for each in inside if each.status != "failed"))
                self._take(*(each for each in self._of("thermal_sensor") if each.status not in _HOT))
                yield controller.problem(rules.CONTROLLER_FAILED, "critical")

    def _paths(self) -> Iterator[Problem]:
        lost = [
            each for each in self._of("enclosure", "disk") if each.values.get("path_lost") and not each.went_missing
        ]
        enclosures = {each.id for each in lost}
        self._take(*lost)
        for part in () if self._lacks_controller else lost:
            if not (part.enclosure and part.enclosure[0] in enclosures):
                modules = [each for each in self._of("expander") if each.enclosure and each.enclosure[0] == part.id]
                self._take(*modules)
                words = "; ".join(["has lost a path", *(f"{each} {each.state}" for each in modules)])
                yield part.problem(rules.ENCLOSURE_PATH_LOST, "warning", words)

    def _surroundings(self) -> Iterator[Problem]:
        supplies, fans = self._of("power_supply"), self._of("fan")
        self._take(*supplies, *fans)
        yield from (each.problem(rules.ARRAY_POWER, "warning") for each in supplies)
        # A supply and a fan are often one unit.
        unpowered = {each.enclosure for each in supplies} - {None}
        yield from (each.problem(rules.ARRAY_FAN, "warning") for each in fans if each.enclosure not in unpowered)
        hot: dict[tuple[int, str], list[Part]] = defaultdict(list)
        for sensor in self._of("thermal_sensor"):
            if sensor.status in _HOT:
                self._take(sensor)
                hot[sensor.enclosure or (self._id, self._name)].append(sensor)
        for (number, name), sensors in hot.items():
            degrees = [each.values["temperature_celsius"] for each in sensors if "temperature_celsius" in each.values]
            end = (f", at {max(degrees)} °C" if degrees else "") + sensors[0].as_of
            if any(each.status in _TOO_HOT for each in sensors):
                text = f"{name} is past its critical temperature{end}"
                yield rules.ARRAY_TEMPERATURE.problem("critical", text, number, urgency="page")
            elif not any(each.enclosure == (number, name) for each in fans):
                yield rules.ARRAY_TEMPERATURE.problem("warning", f"{name} is past its warning temperature{end}", number)

    def _listed(self) -> Iterator[Problem]:
        for array in self._of("array"):
            told = set()
            for value, rule, words in _LISTED:
                for name in array.values.get(value, ()):
                    if (rule, name) not in told:
                        told.add((rule, name))
                        is_page, text = value.startswith("critical"), f"{array}: {words.format(name)}{array.as_of}"
                        is_critical = is_page or rule is rules.DISK_FAILED
                        yield rule.problem(
                            "critical" if is_critical else "warning",
                            text,
                            array.id,
                            part=name,
                            urgency="page" if is_page else None,
                        )

    def _cache(self, found: list[Problem]) -> Iterator[Problem]:
        batteries = self._of("battery")
        self._take(*batteries)
        slow = [
            each
            for each in self._all
            if each.values.get("write_cache_enabled") and each.values.get("write_cache_active") is False
            if each.kind == "volume" and not each.is_broken
        ]
        effect = f"{len(slow)} of its volumes write through" if len(slow) != 1 else f"{slow[0]} writes through"
        for battery in batteries:
            if battery.status not in _CHARGING:
                words = battery.state + (", and the array writes through" if slow else "")
                yield battery.problem(rules.CACHE_BATTERY, "warning", words)
        # A controller gives up caching whenever it may not get to save its cache.
        causes = (rules.CONTROLLER_FAILED.name, rules.ARRAY_POWER.name, rules.ARRAY_TEMPERATURE.name)
        is_explained = (
            batteries or self._of("cache_memory", "cache_backup") or any(each.rule in causes for each in found)
        )
        if slow and not is_explained:
            yield rules.WRITE_THROUGH.problem("warning", f"array {self._name}: {effect}{slow[0].as_of}", self._id)

    def _spares(self) -> Iterator[Problem]:
        """Replacing the disk that failed gives the spare back."""
        is_in_use = any(each.is_rebuilding or (each.kind == "disk" and each.is_broken) for each in self._all)
        for array in self._of("array"):
            if array.lacks_spares and not is_in_use:
                left = array.values["spares"]
                yield array.problem(
                    rules.NO_SPARES, "warning", f"has too few spares left ({left})" if left else "has no spare left"
                )

    def _rest(self, *, is_explained: bool) -> Iterator[Problem]:
        """An enclosure or array that asks for attention only repeats what one of its parts has told."""
        odd = [each for each in self._left if each.status != "optimal"]
        layers = [
            [each for each in odd if each.kind not in ("controller", "enclosure", "array") or each.is_broken],
            [each for each in odd if each.kind in ("controller", "enclosure") and not each.is_broken],
            [each for each in odd if each.kind == "array" and not each.is_broken],
        ]
        for depth, parts in enumerate(layers):
            for part in () if depth and is_explained else parts:
                is_serious = part.status == "critical" or (part.is_broken and part.kind in ("raid_group", "volume"))
                if part.status != "failed" or part.kind != "array":
                    yield part.problem(rules.ARRAY_ATTENTION, "critical" if is_serious else "warning")
            is_explained = is_explained or bool(parts)
        for part in self._all:
            if part.values.get("data_lost"):
                words = "has lost data; `zpool status -v` lists the files"
                yield replace(part.problem(rules.ARRAY_ATTENTION, "critical", words), part="data", urgency="page")
            if part.values.get("write_locked") and part.status != "failed":
                yield part.problem(rules.GROUP_FAILED, "critical", "has locked itself against writes")


def _stall(part: Part) -> str:
    state = part.values.get("action_state")
    if state in (*_HALTED, _AWAITS_SPARE):
        return f"is {state}"
    return (
        f"has not moved for {describe_age(part.stalled_seconds)}" if part.stalled_seconds and state != "queued" else ""
    )


def _redundancy(group: Part, disks: list[Part], work: list[Part]) -> int | None:
    """How many more members a degraded group may lose."""
    if "redundancy" in group.values:
        return int(group.values["redundancy"])
    if any(each.values.get("action") == "reconstructingCritical" for each in work):
        return 0
    parity = PARITY.get((group.level or "").lower())
    if parity is None:
        return None
    broken, joining = sum(each.is_broken for each in disks), sum(each.status in _JOINING for each in disks)
    # Not every array says which member it is rebuilding. A failed disk and its stand-in are one loss.
    lost = max(broken - group.spares_in_use, 0) + max(joining, bool(work))
    return max(parity - max(lost, 1), 0)
