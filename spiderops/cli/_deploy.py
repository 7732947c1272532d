"""`spiderops bundle`, `prepare`, `healthy` and `grafana`."""

import os
from argparse import Namespace
from pathlib import Path
from urllib.parse import urlsplit

from spiderops.cli._console import AddCommand, CommandError, UsageError, say


def declare(add: AddCommand) -> None:
    command = add("bundle", "_deploy:bundle", "build an archive that installs SpiderOps on a host without a network")
    command.add_argument("folder", nargs="?", type=Path, default=Path("dist"), metavar="DIR", help="default: dist")

    add("prepare", "_product:prepare", "migrate the database and make the first login, before `serve`", state="site")

    command = add("healthy", "_deploy:healthy", "succeed if a part has shown life in DATABASE_URL within a minute")
    command.add_argument("part", choices=("poller", "receiver", "worker"))

    command = add("grafana", "_deploy:grafana", "set up the database role that Grafana reads as", state="site")
    command.add_argument("--console-url", metavar="URL", help="where the dashboards' links to SpiderOps lead")
    command.add_argument(
        "--database-port",
        type=int,
        metavar="N",
        help="open the private PostgreSQL on this port of 127.0.0.1; 0 closes it",
    )


def bundle(arguments: Namespace) -> int:
    from spiderops.stack import StackError
    from spiderops.stack._bundle import build_bundle

    checkout = Path(__file__).parents[2]
    if not (checkout / "deploy/install").exists():
        raise UsageError("a bundle is built from a checkout; run ./run bundle there")
    try:
        arguments.folder.mkdir(parents=True, exist_ok=True)
        print(build_bundle(checkout, arguments.folder, say))
    except (StackError, OSError) as error:
        raise CommandError(str(error)) from error
    return 0


def healthy(arguments: Namespace) -> int:
    """Without Django, since containers run it all the time."""
    import psycopg

    if not (url := os.environ.get("DATABASE_URL")):
        raise UsageError("`healthy` needs DATABASE_URL; under `spiderops up`, ask /healthz")
    query = "SELECT 1 FROM inventory_heartbeat WHERE part = %s AND seen_at > now() - interval '1 minute'"
    try:
        with psycopg.connect(url, connect_timeout=5) as server:
            is_alive = server.execute(query, [arguments.part]).fetchone()
    except psycopg.OperationalError as error:
        raise CommandError(f"cannot connect to DATABASE_URL: {error}") from error
    except psycopg.Error:
        # The library's message could quote the password.
        raise CommandError("DATABASE_URL is malformed, or `spiderops prepare` has not run on it") from None
    if not is_alive:
        raise CommandError(f"no {arguments.part} has shown life within a minute")
    return 0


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
