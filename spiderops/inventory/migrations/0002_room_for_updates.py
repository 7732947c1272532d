from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("inventory", "0001_initial")]

    # Every poll rewrites these rows. Free space in each page lets that happen without touching an index.
    operations = [
        migrations.RunSQL("ALTER TABLE inventory_reading SET (fillfactor = 45)"),
        migrations.RunSQL("ALTER TABLE inventory_source SET (fillfactor = 45)"),
    ]
