from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="CorrelationState",
            fields=[
                (
                    "id",
                    models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("groups", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Incident",
            fields=[
                (
                    "id",
                    models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("key", models.TextField(unique=True)),
                ("start", models.DateTimeField(db_index=True)),
                ("end", models.DateTimeField()),
                ("status", models.TextField(db_index=True)),
                ("severity", models.TextField()),
                ("layer", models.TextField()),
                ("suspect", models.TextField()),
                ("summary", models.TextField()),
                ("advice", models.TextField()),
                ("targets", models.JSONField()),
                ("reporter_count", models.IntegerField()),
                ("event_count", models.BigIntegerField()),
                ("evidence", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="LineBatch",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("received_at", models.DateTimeField(db_index=True)),
                ("file", models.TextField(blank=True)),
                ("pending", models.BooleanField(default=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("pending", True)),
                        fields=["received_at"],
                        name="pending_line_batches",
                    )
                ],
            },
        ),
    ]
