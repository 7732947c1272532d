from django.db import migrations

from spiderops.metrics.operations import create_family


class Migration(migrations.Migration):
    dependencies = [("metrics", "0008_more_series")]

    operations = [create_family("probe", gauges=["listing_seconds", "stat_seconds", "entries"])]
