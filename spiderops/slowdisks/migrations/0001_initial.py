import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("inventory", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Verdict",
            fields=[
                (
                    "component",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="verdict",
                        serialize=False,
                        to="inventory.component",
                    ),
                ),
                ("bin", models.TextField(db_index=True)),
                ("slower_by", models.FloatField(null=True)),
                ("hours", models.IntegerField()),
                ("judged_at", models.DateTimeField()),
            ],
        ),
    ]
