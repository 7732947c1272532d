"""What sudoers lines, the forced command and the push script rely on in every source."""

import random
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from collectors.registry import SERVER_SOURCES
from collectors.sources import ServerSource
from spiderops.polling.doctor._survey import LISTING_LOCK

# Each test of a file, and each program's status, falls as one bit of $WORLD says. Many worlds reach every branch.
_BY_CHANCE = (
    'bit_=0; for word_ in "${0##*/}" "$@"; do bit_=$(((bit_ * (WORLD % 59 + 2) + ${#word_}) % 61)); done; '
    "return $((WORLD >> bit_ & 1))"
)
_PRELUDE = f"""set -f
by_chance() {{ {_BY_CHANCE}; }}
look_up() {{ by_chance "$@" && echo "$2"; }}
alias [=by_chance test=by_chance command=look_up
"""
_SHELLS = {"sh", "bash", "dash", "csh", "env", "xargs", "timeout", "awk", "sed", "perl", "python3"}
_LEAST_WORLDS, _MOST_WORLDS = 6, 400


def privileged_use(source, folder):
    """What it ran under sudo without declaring it, and what it declared but never ran."""
    log, needs = folder / "sudo.log", {name for name, _ in source.programs} | {each[0] for each in source.privileged}
    scripts = {Path(name).name: "echo stand-in" for name in (needs | {"grep"}) - {"awk", "sed"}}
    scripts["grep"] = "case $1 in -*q*) ;; *) echo stand-in ;; esac"
    scripts["sudo"] = f"""echo stand-in; IFS='\t'; printf '%s\\n' "$*" >>{log}"""
    for name, script in scripts.items():
        (folder / name).write_text(f'#!/bin/sh\n{script}\nstatus() {{ {_BY_CHANCE}; }}\nstatus "$@"\n')
        (folder / name).chmod(0o755)

    def run(command, world):
        environment = {"PATH": f"{folder}:/usr/bin:/bin", "WORLD": str(world)}
        done = subprocess.run(
            ["dash", "-c", _PRELUDE + command], env=environment, input=b"", capture_output=True, timeout=60
        )
        assert b"Syntax error" not in done.stderr
        return done.stdout.decode(errors="replace").splitlines()

    chance, undeclared, unused = random.Random(0), set(), set(source.privileged)
    for number in range(_MOST_WORLDS):
        if number >= _LEAST_WORLDS and not unused:
            break
        world = number and chance.getrandbits(62) & chance.getrandbits(62)
        log.write_text("")
        listed = run(source.each, world) if source.each else [""]
        declared = {
            ("-n", *(word.replace("{each}", each) for word in words)): words
            for words in source.privileged
            for each in listed
        }
        run(source.command_line(sudo=True), world)
        ran = {tuple(line.split("\t")) for line in log.read_text().splitlines()}
        undeclared |= ran - declared.keys()
        unused -= {declared.get(words) for words in ran}
    return undeclared, unused


@pytest.mark.parametrize("name", SERVER_SOURCES)
def test_a_source_runs_under_sudo_exactly_what_it_declares(name, tmp_path):
    source = SERVER_SOURCES[name]
    assert privileged_use(source, tmp_path) == (set(), set())


def test_a_wrong_declaration_is_found_in_any_branch(tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "_MOST_WORLDS", 25)
    script = 'if [ -e /dev/x ]; then for p in $(tool list); do {0}tool show "$p"; done; else {0}tool reset; fi'
    declared = (("tool", "show", "{each}"), ("tool", "reset"))
    source = ServerSource("made-up", script.format, "", None, privileged=declared, each="tool list")
    assert privileged_use(source, tmp_path) == (set(), set())
    wrong = replace(source, privileged=(declared[0], ("tool", "status")))
    assert privileged_use(wrong, tmp_path) == ({("-n", "tool", "reset")}, {("tool", "status")})


@pytest.mark.parametrize("name", SERVER_SOURCES)
def test_a_source_fits_into_generated_scripts(name):
    source = SERVER_SOURCES[name]
    assert re.fullmatch(r"[a-z0-9-]+", name) and name != "reachability"
    assert "sudo " not in source.command_line(sudo=False) + (source.each or "")
    assert "\n" not in source.command_line(sudo=True) + (source.each or "")
    assert not {Path(words[0]).name for words in source.privileged} & _SHELLS
    assert all(word and word.isprintable() for words in source.privileged for word in words)
    assert source.each or "{each}" not in str(source.privileged)


def test_each_source_has_a_lock_of_its_own():
    paths = [LISTING_LOCK, *(source.lock_path for source in SERVER_SOURCES.values())]
    assert len({Path(path).resolve() for path in paths}) == len(paths)
    assert [path for path in paths if not (path.startswith("/proc/") and Path(path).is_file())] == []
