from django.db import models


class View(models.Model):
    """The definition of a view in the schema `grafana`. Migrations write these; see `operations`."""

    name = models.TextField(unique=True)
    query = models.TextField()


class Console(models.Model):
    """The one row that says where the dashboards' links to SpiderOps lead."""

    url = models.TextField()
