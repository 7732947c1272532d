import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="CorrelationState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("state", models.BinaryField(default=b"")),
                ("due", models.FloatField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="FollowedFile",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "receiver", "path", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("receiver", models.TextField()),
                ("path", models.TextField()),
                ("head", models.BinaryField()),
                ("offset", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="LogTemplate",
            fields=[
                ("id", models.TextField(primary_key=True, serialize=False)),
                ("program", models.TextField(blank=True)),
                ("text", models.TextField()),
                ("sample", models.TextField()),
                ("first_seen", models.DateTimeField()),
                ("last_seen", models.DateTimeField()),
                ("count", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Incident",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField(unique=True)),
                ("start", models.DateTimeField(db_index=True)),
                ("end", models.DateTimeField()),
                ("status", models.TextField(db_index=True)),
                ("severity", models.TextField()),
                ("layer", models.TextField()),
                ("suspect", models.TextField()),
                ("node", models.TextField()),
                ("kind", models.TextField()),
                ("summary", models.TextField()),
                ("advice", models.TextField()),
                ("targets", models.JSONField()),
                ("clients", models.TextField(blank=True)),
                ("client_count", models.IntegerField()),
                ("jobs", models.JSONField()),
                ("event_count", models.BigIntegerField()),
                ("evidence", models.JSONField()),
                ("timeline", models.JSONField()),
                (
                    "merged_into",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to="events.incident"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LineBatch",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("sequence", models.BigIntegerField(unique=True)),
                ("received_at", models.DateTimeField(db_index=True)),
                ("file", models.TextField(blank=True)),
                ("lines", models.IntegerField()),
                ("unparsed", models.IntegerField()),
                ("events", models.BinaryField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("events__isnull", False)), fields=["sequence"], name="pending_line_batches"
                    )
                ],
            },
        ),
    ]
