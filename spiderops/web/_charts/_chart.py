"""One chart on a page."""

import json
from dataclasses import dataclass
from urllib.parse import urlencode


@dataclass(frozen=True)
class Chart:
    title: str
    #: The kind of component that it needs.
    kind: str
    #: Each metric, with the label of its line. Without a label, each series has its component's name.
    metrics: dict[str, str]
    query: str = ""

    @property
    def lines(self) -> str:
        return json.dumps(
            [{"url": f"/api/v1/metrics/{name}?{self.query}", "label": label} for name, label in self.metrics.items()]
        )

    def of(self, **selection: object) -> "Chart":
        return Chart(
            self.title, self.kind, self.metrics, f"{self.query}&{urlencode(selection, doseq=True)}".lstrip("&")
        )


def both_ways(family: str, quantity: str) -> dict[str, str]:
    return {f"{family}.{way}_{quantity}": way for way in ("read", "write")}


def io_charts(kind: str) -> list[Chart]:
    titles = {"bytes": "Bandwidth", "ops": "Operations", "latency": "Latency"}
    return [Chart(title, kind, both_ways(kind, quantity)) for quantity, title in titles.items()]
