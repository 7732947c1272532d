import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("inventory", "0004_maintenance"),
    ]

    operations = [
        migrations.CreateModel(
            name="PastValue",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("value", models.TextField()),
                ("before", models.TextField(null=True)),
                ("since", models.DateTimeField()),
                ("until", models.DateTimeField(db_index=True, null=True)),
                (
                    "component",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="inventory.component",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("until", None)), fields=("component", "name"), name="one_current_value"
                    )
                ],
            },
        ),
    ]
