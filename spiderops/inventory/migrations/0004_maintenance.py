from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0003_pacing_and_pauses"),
    ]

    operations = [
        migrations.CreateModel(
            name="Maintenance",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("names", models.TextField()),
                ("component_ids", models.JSONField()),
                ("beneath_ids", models.JSONField()),
                ("by", models.TextField()),
                ("reason", models.TextField()),
                ("since", models.DateTimeField()),
                ("until", models.DateTimeField(db_index=True)),
                ("closed_by", models.TextField(blank=True)),
                ("outstanding", models.JSONField(null=True)),
            ],
        ),
    ]
