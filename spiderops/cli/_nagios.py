"""`spiderops nagios-config` and `spiderops nagios-plugins`."""

import sys
from argparse import Namespace
from pathlib import Path

from spiderops.cli._console import AddCommand, CommandError, UsageError


def declare(add: AddCommand) -> None:
    """Imported for every command, so heavy imports belong inside the handlers."""
    text = "print host, service and dependency definitions for Nagios or Icinga 2"
    option = add("nagios-config", "_nagios:nagios_config", text, state="site").add_argument
    option("--format", choices=("nagios", "icinga"), help="default: nagios")
    option("--passive", action="store_true", help="SpiderOps sends the results, as [nagios] in the site file says")
    option("--url", help="where the plugin reaches SpiderOps (default: the site file's url)")
    option("--plugin", metavar="PATH", help="on the Nagios host (default: /usr/local/bin/check_spiderops)")
    option("--token-file", metavar="PATH", help="on the Nagios host (default: /etc/spiderops/nagios.token)")
    option("--ca-file", metavar="PATH", help="on the Nagios host: the certificates to trust")
    option("--host-template", metavar="NAME", help="gives the contacts; empty for none (default: generic-host)")
    option("--service-template", metavar="NAME", help="the same (default: generic-service)")
    option("--config", type=Path, metavar="FILE", help="the site file (default: that of the running product)")

    text = "write all Nagios plugins as one file that needs only Python"
    option = add("nagios-plugins", "_nagios:nagios_plugins", text).add_argument
    option("file", type=Path, metavar="FILE", help="for instance check_spiderops")
    option("--python", default="/usr/bin/env python3", metavar="PATH", help="for its first line (default: %(default)s)")


def nagios_config(arguments: Namespace) -> int:
    from pydantic import ValidationError

    from spiderops.cli._database import checked_site, database, state_folder
    from spiderops.site import current_site

    site = checked_site(arguments.config) if arguments.config else None
    with database(state_folder(arguments.state_dir)):
        from spiderops.nagios.configuration import CannotGenerate, Options, generate

        given = {name: value for name in Options.model_fields if (value := getattr(arguments, name)) is not None}
        try:
            text = generate(site or current_site(), Options(**given))
        except ValidationError as error:
            first = error.errors()[0]
            raise UsageError(f"--{str(first['loc'][0]).replace('_', '-')}: {first['msg']}") from error
        except CannotGenerate as error:
            raise UsageError(str(error)) from error
    sys.stdout.write(text)
    return 0


def nagios_plugins(arguments: Namespace) -> int:
    from nagios_checks.bundle import build

    if not (arguments.python.startswith("/") and arguments.python.isprintable()):
        raise UsageError("--python: expected an absolute path")
    try:
        arguments.file.write_bytes(build(arguments.python))
        if arguments.file.is_file():
            arguments.file.chmod(0o755)
    except OSError as error:
        raise CommandError(f"cannot write {arguments.file}: {error.strerror}") from error
    return 0
