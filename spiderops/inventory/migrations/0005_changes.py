from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0004_maintenance"),
    ]

    operations = [
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("mark", models.IntegerField()),
            ],
        ),
        migrations.AddField(
            model_name="source",
            name="news_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.RunSQL(
            """
            CREATE FUNCTION inventory_mark_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                INSERT INTO inventory_change (mark) VALUES (random() * 2e9);
                RETURN NULL;
            END $$;
            CREATE TRIGGER mark_change AFTER INSERT OR UPDATE OR DELETE ON inventory_component
                FOR EACH STATEMENT EXECUTE FUNCTION inventory_mark_change();
            CREATE TRIGGER mark_change AFTER INSERT OR UPDATE OR DELETE ON inventory_link
                FOR EACH STATEMENT EXECUTE FUNCTION inventory_mark_change();
            """
        ),
    ]
