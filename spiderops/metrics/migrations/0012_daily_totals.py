from django.db import migrations, models

from spiderops.metrics.operations import create_daily_totals


class Migration(migrations.Migration):
    dependencies = [("metrics", "0011_sums")]

    operations = [
        migrations.CreateModel(
            name="DailySpan",
            fields=[
                ("family", models.TextField(primary_key=True, serialize=False)),
                ("since", models.DateTimeField(null=True)),
                ("until", models.DateTimeField()),
            ],
        ),
        *map(create_daily_totals, ("ost", "target", "service", "volume", "disk", "port", "switch_port")),
    ]
