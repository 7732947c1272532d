"""What people and programs ask of a running site: pages, REST queries and Grafana's panels."""

import json
import re
from datetime import timedelta
from html import unescape
from pathlib import Path
from urllib.parse import urlencode

from tests.support.grafana import expand

HOURS = (1, 6, 24, 168)
KINDS = ("filesystem", "host", "ost", "mdt", "array", "controller", "enclosure", "raid_group", "volume", "disk", "port")
RANKED = ("ost.write_bytes", "ost.write_latency", "target.fullness", "port.symbol_errors", "disk.read_latency")
PANEL_POINTS = 500


def pages_and_queries(get):
    """Each page of the menu, a job and one of each kind of component, their charts and the routes, over each range."""
    menu = re.search(r"<nav.*?</nav>", get("/").text, re.DOTALL)[0]
    pages = [*dict.fromkeys(re.findall(r'href="(/[^"#]*)"', menu)), "/search?q=oss01"]
    for kind in KINDS:
        pages.append(f"/components/{get(f'/api/v1/components?kind={kind}&limit=1').json()['items'][0]['id']}")
    job = get("/api/v1/jobs/top").json()["items"][0]["name"]
    pages = [page for page in pages if not page.startswith("/static/")] + [f"/jobs/job?id={job}"]
    queries = {"/api/v1/search?q=oss01", "/api/v1/placement?filesystem=atlas1&count=16"}
    queries |= {_over(f"/api/v1/jobs/job?id={job}", hours) for hours in HOURS}
    for page in pages:
        for lines in re.findall(r'data-lines="([^"]*)"', get(page).text):
            queries |= {_over(line["url"], hours) for line in json.loads(unescape(lines)) for hours in HOURS}
    for path, methods in get("/api/v1/openapi.json").json()["paths"].items():
        parameters = methods.get("get", {}).get("parameters")
        if parameters is not None and not any(each["required"] for each in parameters):
            has_range = any(each["name"] == "start" for each in parameters)
            queries |= {_over(path, hours) for hours in HOURS} if has_range else {path}
    queries |= {_over(f"/api/v1/metrics/{name}/top", hours) for name in RANKED for hours in HOURS}
    queries |= {_over(f"/api/v1/heat-map?metric={name}", hours) for name in RANKED[:3] for hours in HOURS}
    return [_with(page, start=f"-{hours}h") for page in pages for hours in HOURS], sorted(queries)


def _over(url, hours):
    """With the step that the console asks for."""
    is_wide = re.search("aggregate=|top=", url) and hours >= 3
    step = {"step": 300 if hours < 36 else 3600} if is_wide else {}
    return _with(url, start=f"-{hours}h", **step)


def _with(url, **parameters):
    return f"{url}{'&' if '?' in url else '?'}{urlencode(parameters)}"


def panel_queries(connection, now):
    """The name and the SQL of every panel over each range, with the variables as a dashboard opens."""
    for file in sorted((Path(__file__).parents[2] / "dashboards/json").iterdir()):
        board, variables = json.loads(file.read_text()), {}
        for variable in board["templating"]["list"]:
            values = [value for (value,) in connection.execute(expand(variable["query"], variables, now, now))]
            starts_with_all = "$__all" in str(variable.get("current", {}).get("value"))
            variables[variable["name"]] = values if starts_with_all else values[:1]
        for panel in board["panels"]:
            for hours in HOURS:
                sql = expand(panel["targets"][0]["rawSql"], variables, now - timedelta(hours=hours), now, PANEL_POINTS)
                yield f"{file.stem}: {panel['title']}, {hours} h", sql
