from django.db import migrations

from spiderops.metrics.operations import create_family


class Migration(migrations.Migration):
    dependencies = [("metrics", "0002_sample_tables")]

    operations = [create_family("redundancy", gauges=["impaired"])]
