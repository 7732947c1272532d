import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("events", "0002_log_lines"),
        ("inventory", "0004_maintenance"),
    ]

    operations = [
        migrations.CreateModel(
            name="Evaluation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("finished_at", models.DateTimeField(null=True)),
                ("seconds", models.FloatField(default=0)),
                ("memory", models.JSONField(default=dict)),
                ("problems", models.JSONField(default=list)),
                ("active", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Silence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("rule", models.TextField(blank=True)),
                ("subject", models.TextField(blank=True)),
                ("by", models.TextField()),
                ("reason", models.TextField()),
                ("since", models.DateTimeField()),
                ("until", models.DateTimeField(db_index=True)),
                ("ended_by", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField(unique=True)),
                ("message_key", models.TextField()),
                ("rule", models.TextField()),
                ("urgency", models.TextField()),
                ("severity", models.TextField()),
                ("subject", models.TextField()),
                ("summary", models.TextField()),
                ("impact", models.TextField(blank=True)),
                ("advice", models.TextField()),
                ("symptoms", models.JSONField(default=list)),
                ("since", models.DateTimeField()),
                ("raised_at", models.DateTimeField(db_index=True)),
                ("resolved_at", models.DateTimeField(null=True)),
                ("muted", models.TextField(blank=True)),
                ("acknowledged_at", models.DateTimeField(null=True)),
                ("acknowledged_by", models.TextField(blank=True)),
                ("acknowledged_reason", models.TextField(blank=True)),
                ("told", models.JSONField(default=dict)),
                (
                    "component",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to="inventory.component"),
                ),
                (
                    "incident",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to="events.incident"),
                ),
                (
                    "merged_into",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to="alerts.alert"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AlertEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("time", models.DateTimeField()),
                ("text", models.TextField()),
                ("by", models.TextField(blank=True)),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="history", to="alerts.alert"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(condition=models.Q(("resolved_at", None)), fields=["id"], name="open_alerts"),
        ),
    ]
