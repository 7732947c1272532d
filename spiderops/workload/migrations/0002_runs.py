from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workload", "0001_history"),
    ]

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("job", models.TextField()),
                ("label", models.TextField()),
                ("user", models.TextField(null=True)),
                ("uid", models.BigIntegerField(null=True)),
                ("account", models.TextField(null=True)),
                ("name", models.TextField(null=True)),
                ("nodes", models.TextField(null=True)),
                ("node_count", models.IntegerField(null=True)),
                ("start", models.DateTimeField(null=True)),
                ("end", models.DateTimeField(null=True)),
                ("state", models.TextField(null=True)),
                ("listed_at", models.DateTimeField(db_index=True)),
                ("queue", models.TextField(null=True)),
                ("by_client", models.BooleanField(default=False)),
                ("shared_nodes", models.BooleanField(default=False)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["job"], name="run_job"),
                    models.Index(fields=["label"], name="run_label"),
                    models.Index(fields=["user", "-id"], name="run_user"),
                    models.Index(fields=["uid", "-id"], name="run_uid"),
                    models.Index(fields=["name", "-id"], name="run_name"),
                    models.Index(condition=models.Q(("end", None)), fields=["queue"], name="run_going_on"),
                ],
            },
        ),
    ]
