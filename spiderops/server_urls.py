"""DATABASE_URL and REDIS_URL. Their libraries quote what they cannot read, and that may be the password."""

from typing import Any
from urllib.parse import urlsplit

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

__all__ = ["database_options", "redis_url"]

_ESCAPING = "with %40 for @, %2F for / and %25 for % in the password"


def database_options(url: str) -> dict[str, Any]:
    """Raises ValueError."""
    expected = ValueError(f"DATABASE_URL: expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE, {_ESCAPING}")
    try:
        options = conninfo_to_dict(url)
    except (ProgrammingError, ValueError):
        raise expected from None
    host, port = (str(options.get(name, "")) for name in ("host", "port"))
    # A bare @ or / ends the password early, and the rest of it is taken for the host or the port.
    if ("@" in host[1:] and not host.startswith("/")) or port.strip("0123456789,"):
        raise expected
    return options


def redis_url(url: str) -> str:
    """Raises ValueError."""
    try:
        _ = urlsplit(url).port
    except ValueError:
        raise ValueError(f"REDIS_URL: expected redis://:PASSWORD@HOST:PORT, {_ESCAPING}") from None
    return url
