"""What Grafana does to a query before PostgreSQL sees it."""

import re


def expand(sql, variables, start, end, points=50):
    """`variables` has a list for each name. Any macro or variable that is not known here fails."""

    def quoted(found):
        return ",".join("'" + value.replace("'", "''") + "'" for value in variables[found[1]])

    first, last = (f"'{each:%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z'" for each in (start, end))
    macros = {"timeFrom": lambda _: first, "timeTo": lambda _: last}
    macros["timeFilter"] = lambda column: f"{column} BETWEEN {first} AND {last}"
    sql = re.sub(r"\$([a-z]\w*)", quoted, sql)
    sql = sql.replace("$__interval_ms", str(max(60_000, int((end - start).total_seconds() * 1000 / points))))
    return re.sub(r"\$__(\w+)\(([^)]*)\)", lambda found: macros[found[1]](found[2]), sql)
