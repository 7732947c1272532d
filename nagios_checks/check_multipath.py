"""`check_spiderops_multipath`: the paths from this server to its volumes."""

from collectors.host import SERVER_SOURCES
from nagios_checks._server import Survey, names, number, run_survey, server_parser

__all__ = ["main"]


def main(argv: list[str] | None = None) -> None:
    parser = server_parser("multipath", "Check this server's multipath maps.", sudo=True, state=True)
    text = "how many working paths are enough (default: the most that each map ever had)"
    parser.add_argument("--paths", type=int, metavar="N", help=text)
    run_survey("multipath", "multipath maps", _judge, parser.parse_args(argv))


def _judge(survey: Survey) -> None:
    source = next(each for each in SERVER_SOURCES if each.name == "multipath")
    maps = {str(each.id["alias"]): each.values for each in survey.read(source)}
    survey.checked = len(maps)
    with survey.memory() as most_paths:
        for alias, values in maps.items():
            if (working := number(values.get("working_paths"))) is None:
                continue
            # A path whose device is removed leaves the list, so the list alone would look whole.
            most_paths[alias] = max(most_paths.get(alias, 0), number(values.get("paths")) or 0)
            normal = survey.arguments.paths or most_paths[alias]
            failed = ", ".join(names(values.get("failed_paths")))
            down = f"; down: {failed}" if failed else ""
            if not working:
                survey.found("critical", f"{alias} has no working path{down}")
            elif working < normal:
                survey.found("warning", f"{alias} has {working} of {normal} paths{down}")
        for alias in sorted(most_paths.keys() - maps.keys()) if survey.is_whole else ():
            survey.found("critical", f"{alias} is gone; if that is meant, run once with --forget")


if __name__ == "__main__":
    main()
