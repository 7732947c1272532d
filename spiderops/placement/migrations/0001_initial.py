import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("inventory", "0004_maintenance"),
    ]

    operations = [
        migrations.CreateModel(
            name="Advised",
            fields=[
                (
                    "ost",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="inventory.component",
                    ),
                ),
                ("weight", models.FloatField()),
                ("time", models.DateTimeField()),
            ],
        ),
    ]
