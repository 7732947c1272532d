from django.db import migrations

from spiderops.metrics.operations import shrink_raw_indexes


class Migration(migrations.Migration):
    dependencies = [("metrics", "0009_probe")]

    operations = [shrink_raw_indexes()]
