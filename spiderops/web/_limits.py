"""How much and how often one caller may ask. docs/limits.md states the figures."""

from spiderops._rates import Rate

MAX_BODY_BYTES = 16 * 2**20
#: For the routes that need no login. Django would write a stranger's files to disk before it looked at the form.
MAX_OPEN_BODY_BYTES = 2**16

READS = Rate("pages and queries", 100, 2000)
CHANGES = Rate("changes", 20, 1000)
CHECKS = Rate("Nagios checks", 500, 20_000)
PUSHES = Rate("pushed captures", 500, 20_000)
SCRAPES = Rate("scrapes of /metrics", 1, 60)
HEALTH = Rate("health checks", 50, 1000)
STRANGERS = Rate("requests without a login", 20, 1000)
