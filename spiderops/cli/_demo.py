"""`spiderops demo` and `spiderops fault`: the only commands that know of the simulator."""

import shlex
import sys
from argparse import Namespace

from spiderops.cli._console import UsageError, say
from spiderops.cli._database import checked_site, state_folder
from spiderops.cli._product import free_port, running
from spiderops.simulator import FAULT_KINDS, FaultBook, Ports, is_listening, prepare_site, prepared_layout
from spiderops.stack import Child


def demo(arguments: Namespace) -> int:
    state = state_folder(arguments.state_dir, f"demo-{arguments.site}")
    with running(state, arguments) as product:
        folder, supervisor = state.folder("simulator"), product.supervisor
        if (earlier := prepared_layout(folder)) and earlier.name != arguments.site:
            raise UsageError(f"{state.path} holds the site `{earlier.name}`; choose another --state-dir")
        ports = Ports(*_different_ports(3, besides=arguments.port))
        checked_site(prepare_site(folder, arguments.site, ports))
        simulator = [sys.executable, "-P", "-m", "spiderops.simulator"]
        say(f"starting the simulated site `{arguments.site}`")
        supervisor.start(Child("simulator", [*simulator, "serve", str(folder)]))
        product.start_services(simulated_site=arguments.site)
        supervisor.wait_until(lambda: is_listening(ports), "the simulator")
        product.start_parts(ports.syslog)
        if not (folder / "history-written").exists():
            say("writing a week of history")
            history = supervisor.start(Child("history", [*simulator, "history", str(folder)], is_task=True))
            if arguments.site == "small":
                supervisor.wait_until(lambda: history.is_done, "the history")
        place = f" --state-dir {shlex.quote(str(state.path))}" if arguments.state_dir else f" --site {arguments.site}"
        product.serve(f"Break something: {_program()} fault inject server-down{place.removesuffix(' --site small')}")
    return 0


def _program() -> str:
    return "./run" if sys.argv[0].endswith("manage.py") else "spiderops"


def _different_ports(count: int, besides: int) -> list[int]:
    ports: set[int] = set()
    while len(ports) < count:
        ports |= {free_port()} - {besides}
    return list(ports)


def fault(arguments: Namespace) -> int:
    state = state_folder(arguments.state_dir, f"demo-{arguments.site}")
    layout = prepared_layout(state.path / "simulator")
    if not layout:
        raise UsageError(f"no demo has run on {state.path}; start one with {_program()} demo")
    book = FaultBook(state.path / "simulator", layout)
    try:
        if arguments.action == "inject":
            print(f"injected {book.inject(arguments.kind, arguments.subject)}")
        elif arguments.action == "clear":
            print(
                "\n".join(f"cleared {each}" for each in book.clear(arguments.kind, arguments.subject))
                or "none to clear"
            )
        else:
            for name, kind in FAULT_KINDS.items():
                print(f"{name + ' ' + kind.subject.upper():<31}{kind.effect}")
            print("\nActive:", ", ".join(map(str, book.active())) or "none")
    except ValueError as error:
        raise UsageError(str(error)) from error
    return 0
