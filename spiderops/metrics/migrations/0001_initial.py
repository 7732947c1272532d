from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="DirtyBucket",
            fields=[
                (
                    "id",
                    models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("family", models.TextField()),
                ("start", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="TimeTable",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("partition_seconds", models.IntegerField()),
                ("kept_from", models.DateTimeField(null=True)),
            ],
        ),
    ]
