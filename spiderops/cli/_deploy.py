"""`spiderops grafana`."""

import os
from argparse import Namespace
from urllib.parse import urlsplit

from spiderops.cli._console import AddCommand, CommandError, UsageError, say


def declare(add: AddCommand) -> None:
    command = add("grafana", "_deploy:grafana", "set up the database role that Grafana reads as", state="site")
    command.add_argument("--console-url", metavar="URL", help="where the dashboards' links to SpiderOps lead")
    command.add_argument(
        "--database-port",
        type=int,
        metavar="N",
        help="open the private PostgreSQL on this port of 127.0.0.1; 0 closes it",
    )


def grafana(arguments: Namespace) -> int:
    from django.db import connection

    from spiderops.cli._database import database, state_folder
    from spiderops.stack import postgres_port, set_postgres_port

    url, port = arguments.console_url, arguments.database_port
    if url is not None and not _is_web_address(url):
        raise UsageError(f"--console-url: expected an address such as https://spiderops.example.org, not {url!r}")
    if port and not 1024 <= port < 65536:
        raise UsageError(f"--database-port: expected a port from 1024 to 65535, or 0, not {port}")
    state = state_folder(arguments.state_dir)
    with database(state):
        from spiderops.grafana.reader import ReaderError, set_up_reader

        server = connection.settings_dict
        is_private = server["PASSWORD"] == state.read("services/postgres-password")
        if port is not None and not is_private:
            raise UsageError("--database-port is for the private PostgreSQL, and this installation uses DATABASE_URL")
        if is_private and port is None and not postgres_port(state):
            raise UsageError("the private PostgreSQL has no port that Grafana could reach; add --database-port 5433")
        password = os.environ.get("SPIDEROPS_GRAFANA_PASSWORD") or state.secret("grafana-password")
        try:
            role = set_up_reader(password, url)
        except ReaderError as error:
            raise CommandError(str(error)) from error
    if port is not None and port != (postgres_port(state) or 0):
        set_postgres_port(state, port)
        say(f"Restart SpiderOps to {'open' if port else 'close'} the database's port.")
    if port == 0:
        return 0
    host = server["HOST"] if server["HOST"] and not server["HOST"].startswith("/") else "127.0.0.1"
    host = f"[{host}]" if ":" in host else host
    settings = {
        "ADDRESS": f"{host}:{postgres_port(state) if is_private else server['PORT'] or 5432}",
        "DATABASE": server["NAME"],
        "USER": role,
        "PASSWORD": password,
        "SSLMODE": server["OPTIONS"].get("sslmode", "disable").replace("prefer", "disable").replace("allow", "disable"),
    }
    file = state.write(
        "grafana.env", "".join(f"SPIDEROPS_GRAFANA_{name}={value}\n" for name, value in settings.items())
    )
    print(f"The role {role} can read the dashboards' views. Give Grafana the variables in {file}")
    return 0


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and url.isprintable()
