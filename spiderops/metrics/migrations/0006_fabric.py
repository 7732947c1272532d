from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("metrics", "0005_lustre")]

    operations = []
