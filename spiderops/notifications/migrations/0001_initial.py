import uuid

import django.contrib.postgres.indexes
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="ReceiverState",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("paused_until", models.DateTimeField(null=True)),
                ("reposted_at", models.DateTimeField(null=True)),
                ("repost_error", models.TextField(default="")),
                ("repost_failing_since", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4)),
                ("key", models.TextField()),
                ("receiver", models.TextField()),
                ("action", models.TextField()),
                ("urgency", models.TextField()),
                ("content", models.JSONField()),
                ("is_test", models.BooleanField(default=False)),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("pending", "Pending"),
                            ("delivered", "Delivered"),
                            ("refused", "Refused"),
                            ("dropped", "Dropped"),
                        ],
                        default="pending",
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("due_at", models.DateTimeField()),
                ("delivered_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("attempts", models.IntegerField(default=0)),
                ("error", models.TextField(default="")),
                ("reached", models.JSONField(default=list)),
            ],
            options={
                "indexes": [
                    django.contrib.postgres.indexes.HashIndex(fields=["key"], name="notification_key"),
                    models.Index(
                        condition=models.Q(("status", "pending")),
                        fields=["receiver", "id"],
                        name="notification_pending",
                    ),
                    models.Index(fields=["receiver", "delivered_at"], name="notification_delivered"),
                    models.Index(
                        condition=models.Q(("error", ""), _negated=True),
                        fields=["finished_at"],
                        name="notification_failed",
                    ),
                ],
            },
        ),
    ]
