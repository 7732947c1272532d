import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("inventory", "0004_maintenance"),
    ]

    operations = [
        migrations.CreateModel(
            name="Slowdown",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("side", models.TextField()),
                ("start", models.DateTimeField()),
                ("end", models.DateTimeField(db_index=True)),
                ("is_open", models.BooleanField()),
                ("symptom", models.TextField()),
                ("times_usual", models.FloatField()),
                ("verdict", models.TextField()),
                ("load", models.FloatField(null=True)),
                ("culprits", models.JSONField(default=list)),
                (
                    "filesystem",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="inventory.component"
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="inventory.component"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_open", True)), fields=("filesystem", "side"), name="one_open_slowdown"
                    )
                ],
            },
        ),
    ]
