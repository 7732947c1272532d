"""All plugins behind one name: the one that the file is called or linked by, or else its first argument."""

import importlib
import os
import sys

_MODULES = {
    "check_spiderops": "check_spiderops",
    **{f"check_spiderops_{each}": f"check_{each}" for each in ("lustre", "hca", "multipath", "raid")},
}
# What `collectors` needs.
_OLDEST_MINOR = 11
_NEWEST_TRIED = 20


def main() -> None:
    name, arguments = os.path.basename(sys.argv[0]), sys.argv[1:]
    if name not in _MODULES and arguments:
        name, *arguments = arguments
    if name not in _MODULES:
        _give_up(f"the first argument must be one of {', '.join(_MODULES)}")
    if name != "check_spiderops" and sys.version_info[1] < _OLDEST_MINOR:
        _run_on_a_newer_python()
        _give_up(f"{name} needs Python 3.{_OLDEST_MINOR} or later; install the package python3.{_OLDEST_MINOR}")
    try:
        plugin = importlib.import_module(f"nagios_checks.{_MODULES[name]}")
    except Exception as error:
        _give_up(f"cannot load {name}: {error!r}")
    plugin.main(arguments)


def _run_on_a_newer_python() -> None:
    """RHEL 8 and 9 offer newer ones beside their own `python3`."""
    for minor in range(_NEWEST_TRIED, _OLDEST_MINOR - 1, -1):
        for folder in os.get_exec_path():
            program = os.path.join(folder, f"python3.{minor}")
            if os.path.isabs(program) and os.access(program, os.X_OK):
                os.execv(program, [program, *sys.argv])


def _give_up(reason: str) -> None:
    print(f"SPIDEROPS UNKNOWN: {reason}")
    sys.exit(3)


if __name__ == "__main__":
    main()
