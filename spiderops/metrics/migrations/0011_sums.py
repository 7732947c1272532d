from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("metrics", "0010_lean_indexes"),
    ]

    operations = [
        migrations.CreateModel(
            name="CohortSum",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "metric",
                        "step",
                        "time",
                        "cohort",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("metric", models.TextField()),
                ("step", models.IntegerField()),
                ("time", models.DateTimeField()),
                ("cohort", models.IntegerField()),
                ("level", models.FloatField()),
                ("top", models.FloatField()),
                ("bottom", models.FloatField()),
                ("components", models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="SummedSpan",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("family", models.TextField()),
                ("step", models.IntegerField()),
                ("since", models.DateTimeField(null=True)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("family", "step"), name="one_summed_span")],
            },
        ),
    ]
