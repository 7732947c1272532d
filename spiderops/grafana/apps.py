"""PostgreSQL will not change a column that a view uses, so the views are away while migrations run."""

from collections.abc import Sequence
from typing import Any

from django.apps import AppConfig
from django.db import transaction
from django.db.models.signals import post_migrate, pre_migrate

from spiderops.sql import execute


class GrafanaConfig(AppConfig):
    name = "spiderops.grafana"

    def ready(self) -> None:
        pre_migrate.connect(_drop_views, sender=self)
        post_migrate.connect(_create_views, sender=self)


def _definitions() -> list[tuple[Any, ...]]:
    if not execute("SELECT to_regclass('grafana_view')")[0][0]:
        return []
    return execute("SELECT name, query FROM grafana_view ORDER BY id")


def _drop_views(plan: Sequence[object], **_: object) -> None:
    for name, _query in _definitions() if plan else ():
        execute(f"DROP VIEW IF EXISTS grafana.{name} CASCADE")


@transaction.atomic
def _create_views(**_: object) -> None:
    present = {name for (name,) in execute("SELECT viewname FROM pg_views WHERE schemaname = 'grafana'")}
    for name, query in _definitions():
        if name not in present:
            execute(f"CREATE VIEW grafana.{name} AS {query}")
            # The right to use the schema is what admits a role, so that right outlives the views.
            execute(f"GRANT SELECT ON grafana.{name} TO PUBLIC")
