"""The processes behind `demo` and `up`, and the private PostgreSQL and Redis."""

from spiderops.stack._services import postgres_port, set_postgres_port, start_postgres, start_redis
from spiderops.stack._state import StackError, StateFolder
from spiderops.stack._supervisor import Child, Supervisor

__all__ = [
    "Child",
    "StackError",
    "StateFolder",
    "Supervisor",
    "postgres_port",
    "set_postgres_port",
    "start_postgres",
    "start_redis",
]
