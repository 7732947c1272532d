from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0002_room_for_updates"),
    ]

    operations = [
        migrations.CreateModel(
            name="Pause",
            fields=[
                ("node", models.TextField(primary_key=True, serialize=False)),
                ("by", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("since", models.DateTimeField()),
                ("until", models.DateTimeField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="source",
            name="deferred_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="source",
            name="heavy",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="source",
            name="timeout_seconds",
            field=models.FloatField(null=True),
        ),
    ]
