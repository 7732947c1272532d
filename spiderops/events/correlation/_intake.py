"""Events into observations. This runs for every line, so it does little else."""

import re
from collections import defaultdict
from collections.abc import Mapping

from collectors.logs import MessageKind
from spiderops.events.correlation._events import SERVES, UNKNOWN_OTHER, UNKNOWN_SKIPPED, Event, is_own_target
from spiderops.events.correlation._state import (
    CLIENT,
    COMPLAINTS,
    FLOOD,
    OTHERS,
    SERVICE,
    SPACE,
    Observation,
    Pin,
    State,
)
from spiderops.events.correlation._types import Settings, Topology

MAX_OBSERVATIONS = 100_000
_MAX_NAMES = 100_000
_MAX_TARGETS = 64
_MAX_TEXT = 4096
_MAX_FRAMES = 20
_BOOT_SECONDS = 300
_FLAP_SECONDS = 1.5
_LONGEST_SILENCE = 600
_NEW_FOR_WINDOWS = 10
# A client tries each of a target's addresses in turn, so these prove nothing about where it was.
_CONNECTING = re.compile(r" o(?:8|38|250)->|_connect ")
_JOB = re.compile(r"job:'(?!kworker|ptlrpcd|ldlm_|ll_)([^']{1,64})'")


class Intake:
    def __init__(self, state: State, kinds: Mapping[str, MessageKind], topology: Topology, settings: Settings) -> None:
        self._state, self._kinds, self._topology, self._settings = state, dict(kinds), topology, settings
        self._observations, self._pins, self._window = state.observations, state.pins, settings.window
        #: What each host says of itself, and what others say of it by name.
        self._local: dict[str, list[Observation]] = defaultdict(list)
        self._has_lost_node = False
        self.has_news = False
        self.reindex()

    def reindex(self) -> None:
        """After observations have been removed."""
        self._local.clear()
        self._has_lost_node = False
        for each in self._observations.values():
            if each.topic not in COMPLAINTS:
                self._local[each.subject or each.reporter].append(each)
                self._has_lost_node |= bool(each.subject)

    def add(self, event: Event) -> None:
        time, host, name, target, peer, device, instance, count, part, text, _, _ = event
        kind = self._kinds.get(name)
        if kind is None or (part and part not in ("trace", "repeats")):
            return self._add_unclassified(event)
        about = kind.about
        if peer == "0@lo":
            peer = host
        if about == "reporter" or not (peer or (target and about != "client" and about != "named")):
            if kind.role == "clears":
                return self._clear_local(event, kind, host)
            if kind.usual_at_boot and (not count or 0 <= time - self._state.booted.get(host, -1e9) < _BOOT_SECONDS):
                return None
            if target and not part and (kind.subsystem == "failover" or is_own_target(target, text)):
                self._claim(target, host, in_trouble=True)
            key: tuple[str, ...] = (host, "", name, device or "", instance or "")
        elif about == "named":
            if kind.role == "clears":
                return self._clear_local(event, kind, peer or "")
            key = (host, peer or "", name, "", "")
        elif about == "client":
            if target and not part:
                self._claim(target, host, in_trouble=kind.role == "symptom")
            key, target = (host, peer or "", CLIENT), target
        elif kind.subsystem == SPACE and target:
            if is_own_target(target, text):
                self._claim(target, host, in_trouble=False)
            key = (host, target, SPACE)
        else:
            pin = self._pins.get(target) if target else None
            if pin and pin.server == peer and pin.is_sure and about == "server":
                key = (host, pin.server, SERVICE)
                if pin.recovered_at and kind.role == "symptom" and time > pin.recovered_at + self._window:
                    pin.recovered_at = 0
            else:
                key = (host, self._locate(event, kind, peer, pin), SERVICE)
            if kind.role == "clears":
                return self._clear_remote(event, kind, key)
        seen = self._observations.get(key)
        if part:
            return self._continue(event, seen)
        if seen is None:
            seen = self._open(key, time)
        elif time > seen.last:
            if time > seen.last + self._window:
                seen.onset, seen.bursts, seen.logged = time, seen.bursts + 1, 0
            elif seen.cleared_at >= seen.last:
                seen.logged = 0
            seen.last = time
        elif time < seen.first:
            seen.onset = time if seen.bursts == 1 else seen.onset
            seen.first = time
        seen.logged += 1
        targets = seen.targets
        if time >= seen.cleared_at and (len(targets) < _MAX_TARGETS or target in targets):
            targets[target or ""] = True
        self._note(seen, event)
        return None

    def _note(self, seen: Observation, event: Event) -> None:
        time, host, name, _, _, _, _, count, _, text, file, line = event
        seen.count += count
        self.has_news = True
        if tally := seen.kinds.get(name):
            tally[1] += count
            if tally[1] > 3 or seen.topic in COMPLAINTS:
                return
        else:
            seen.kinds[name] = [time, count]
            if "job:'" in text and (job := _JOB.search(text)):
                seen.job = job[1]
        seen.lines.append([time, host, name, text[:_MAX_TEXT], file, line])

    def _open(self, key: tuple[str, ...], time: float) -> Observation:
        if len(self._observations) >= MAX_OBSERVATIONS:
            # Past the limit, further hosts and devices are counted together.
            key = (OTHERS, key[1], key[2]) if len(key) == 3 else (key[0], key[1], key[2], "", "")
            if len(self._observations) >= 2 * MAX_OBSERVATIONS:
                key = (OTHERS, OTHERS if key[1] else "", *key[2:])
            if key in self._observations:
                self._observations[key].last = max(self._observations[key].last, time)
                return self._observations[key]
        device, instance = key[3:] or ("", "")
        seen = self._observations[key] = Observation(key[0], key[1], key[2], device, instance, time, time, time)
        if len(key) > 3:
            self._local[key[1] or key[0]].append(seen)
            self._has_lost_node |= bool(key[1])
        return seen

    def _continue(self, event: Event, seen: Observation | None) -> None:
        time, host, name, _, _, _, _, count, part, text, file, line = event
        if seen is None or name not in seen.kinds:
            return
        self.has_news = True
        seen.count += count
        seen.kinds[name][1] += count
        if part == "trace" and seen.lines and len(seen.stack) < _MAX_FRAMES and seen.bursts == 1:
            seen.stack.append([time, host, name, text[:_MAX_TEXT], file, line])

    def _locate(self, event: Event, kind: MessageKind, peer: str | None, pin: Pin | None) -> str:
        """The server that a complaint is about."""
        time, host, _, target, _, _, _, _, part, text, _, _ = event
        if not target:
            return peer or ""
        known = self._topology.servers.get(target) or self._state.servers.get(target)
        if kind.about == "target":
            # Whoever recovers the target has it now. The fault was where it had been.
            if pin is None:
                # Polling may have seen the move already, while the lines have not.
                has_moved = known != self._topology.hosts.get(host, host)
                before = self._state.servers.get(target) or (known if has_moved else None)
                pin = self._pins[target] = Pin(before or target, False)
            pin.taken_over = pin.in_recovery = True
            self._learn(self._state.servers, target, host)
            if len(self._state.moved) < _MAX_NAMES:
                self._state.moved[target] = True
            return pin.server
        if part or kind.role != "symptom":
            if kind.role == "clears" and peer and pin and pin.in_recovery and target in self._state.moved:
                self._learn(self._state.hosts, peer, self._state.servers[target])
            return pin.server if pin else peer or known or target
        is_sure = bool(peer) and not _CONNECTING.search(text)
        is_stale = is_sure and pin and pin.recovered_at and time > pin.recovered_at + self._window
        if pin is None or is_stale or (is_sure and not pin.is_sure):
            taken_over = bool(pin and pin.taken_over and not is_stale)
            server = self._state.servers.get(target)
            if is_sure and peer and server and not taken_over and target not in self._state.moved:
                self._learn(self._state.hosts, peer, server)
            where = peer if is_sure else known or peer
            pin = self._pins[target] = Pin(where or target, is_sure, taken_over)
        elif is_sure and peer and "@" not in pin.server and not pin.taken_over and peer not in self._state.hosts:
            self._learn(self._state.hosts, peer, pin.server)
        return pin.server

    def _claim(self, target: str, host: str, *, in_trouble: bool) -> None:
        """The host has shown that it serves the target."""
        pin, servers = self._pins.get(target), self._state.servers
        if servers.get(target, host) != host:
            pin = pin or self._pins.setdefault(target, Pin(servers[target], False))
            pin.taken_over = True
            self._state.moved.pop(target, None)
        self._learn(servers, target, host)
        if not in_trouble or (pin and (pin.taken_over or pin.recovered_at)):
            return
        if pin and pin.is_sure and "@" in pin.server:
            self._learn(self._state.hosts, pin.server, host)
        elif not pin or not pin.is_sure:
            self._pins[target] = Pin(host, True)

    def _learn(self, names: dict[str, str], name: str, host: str) -> None:
        if names.get(name) != host and (name in names or len(names) < _MAX_NAMES):
            names[name] = host
            self.has_news = True

    def _clear_remote(self, event: Event, kind: MessageKind, key: tuple[str, ...]) -> None:
        time, _, _, target, _, _, _, _, part, _, _, _ = event
        seen, pin = self._observations.get(key), self._pins.get(target or "")
        if part:
            if seen and part == "repeats":
                # The lines that were held back told of the other targets.
                seen.targets = dict.fromkeys(seen.targets, False)
            return self._continue(event, seen)
        if pin and not pin.recovered_at:
            pin.recovered_at = time
        if seen is None:
            if kind.about != "target" and not self._has_lost_node:
                return None
            seen = self._open(key, time)
        if event[4] and event[4] != seen.subject and kind.about == "server":
            seen.partner = event[4]
        if time >= seen.last - _FLAP_SECONDS:
            is_flap = time - seen.onset <= self._window and time - seen.last <= _FLAP_SECONDS
            seen.flaps += is_flap and "request-timeout" in seen.kinds and seen.is_troubled
            seen.cleared_at = max(seen.cleared_at, time)
            for name in ("", target) if target else list(seen.targets):
                if name in seen.targets or (name and len(seen.targets) < _MAX_TARGETS):
                    seen.targets[name or ""] = False
        return self._note(seen, event)

    def _clear_local(self, event: Event, kind: MessageKind, node: str) -> None:
        time, _, name, _, peer, device, instance, _, part, _, _, _ = event
        if part:
            return
        if name == "booted" and len(self._state.booted) < _MAX_NAMES:
            self._state.booted[node] = time
        elif name == "interface-added" and peer:
            self._learn(self._state.hosts, peer, node)
        noted = False
        for seen in self._local.get(node, ()):
            if seen.topic not in kind.clears or time < seen.last or not seen.is_troubled:
                continue
            if (device and seen.device and device != seen.device) or (instance and instance != seen.instance):
                continue
            seen.targets, seen.cleared_at = dict.fromkeys(seen.targets, False), time
            if not noted:
                self._note(seen, event)
                noted = True

    def _add_unclassified(self, event: Event) -> None:
        time, host, _, target, peer, template, _, count, part, _, _, _ = event
        state = self._state
        if part == SERVES and target:
            return self._claim(target, host, in_trouble=False)
        if not template or not part or not part.startswith("unknown"):
            return None
        first_seen = state.templates.setdefault(template, time)
        key = ("", "", FLOOD, template, "")
        recent = [each for each in state.unknown.get(template, ()) if each[0] > time - self._window]
        recent.append(event)
        state.unknown[template] = recent
        # What Lustre held back may be spread over ten minutes.
        share = min(1, self._window / _LONGEST_SILENCE)
        if sum(each[7] * (share if each[8] == UNKNOWN_SKIPPED else 1) for each in recent) < self._settings.flood:
            return None
        seen = self._observations.get(key)
        if seen is None:
            lately = _NEW_FOR_WINDOWS * self._window
            # Programs are chatty by nature. Only one that starts on something new is of interest.
            if part == UNKNOWN_OTHER and not state.watching_since + lately < first_seen > time - lately:
                return None
            seen, count = self._open(key, recent[0][0]), sum(each[7] for each in recent)
            seen.lines = [[each[0], each[1], FLOOD, each[9][:_MAX_TEXT], each[10], each[11]] for each in recent[:5]]
            hosts = sorted({name for each in recent for name in each[6].split()})[:_MAX_TARGETS]
            named = {each[3] or each[4] for each in recent}
            # A flood's `targets` are its hosts, and its `job` what all its lines name, if anything.
            seen.targets, seen.job = dict.fromkeys(hosts, True), (len(named) == 1 and (target or peer)) or ""
        seen.last, seen.count, self.has_news = max(seen.last, time), seen.count + count, True
        seen.kinds = {event[2]: [seen.first, seen.count]}
        return None
