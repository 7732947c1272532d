"""`spiderops pause` and `spiderops resume`."""

from argparse import Namespace
from datetime import UTC, datetime

from spiderops.cli._console import AddCommand, UsageError, person, printable


def declare(add: AddCommand) -> None:
    pause = add("pause", "_pause:pause", "stop polling some nodes; their checks are UNKNOWN meanwhile", state="site")
    pause.add_argument("nodes", metavar="NODESET", help="servers or arrays, such as oss[1-4]")
    pause.add_argument("--for", dest="duration", metavar="DURATION", help="such as 2h (default: until `resume`)")
    pause.add_argument("--reason", default="", metavar="TEXT", help="shown on the Sources page")
    resume = add("resume", "_pause:resume", "poll paused nodes again", state="site")
    resume.add_argument("nodes", nargs="?", metavar="NODESET", help="default: all that are paused")


def pause(arguments: Namespace) -> int:
    from spiderops.cli._database import database, state_folder
    from spiderops.nodesets import fold
    from spiderops.times import parse_duration

    try:
        seconds = None if arguments.duration is None else parse_duration(arguments.duration)
    except ValueError as error:
        raise UsageError(f"--for: {error}") from error
    with database(state_folder(arguments.state_dir)):
        from spiderops.polling import pauses

        try:
            reason = printable(arguments.reason)[:500]
            made = pauses.pause(arguments.nodes, by=person(), reason=reason, seconds=seconds, now=datetime.now(UTC))
        except ValueError as error:
            raise UsageError(str(error)) from error
    print(f"{fold(each.node for each in made)} {made[0]}")
    return 0


def resume(arguments: Namespace) -> int:
    from spiderops.cli._database import database, state_folder
    from spiderops.nodesets import fold

    with database(state_folder(arguments.state_dir)):
        from spiderops.polling import pauses

        try:
            resumed = pauses.resume(arguments.nodes, datetime.now(UTC))
        except ValueError as error:
            raise UsageError(str(error)) from error
    print(f"resumed {fold(resumed)}" if resumed else "nothing was paused")
    return 0
