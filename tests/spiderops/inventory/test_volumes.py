from collectors.records import Record
from spiderops.inventory import tasks, topology
from spiderops.site import Site
from tests.support.database import ost, poll


def test_the_site_file_names_a_volume_that_cannot_be_discovered(db, monkeypatch):
    poll("oss1", 1e9, ost(0), ost(1))
    poll("ef1", 1e9, Record("volume", "eseries-inventory", {"wwn": "600A", "name": "lun7"}))
    site = Site.model_validate({"topology": {"volumes": {"fs-OST0001": "ef1/lun7"}}})
    monkeypatch.setattr(tasks, "current_site", lambda: site)
    tasks.link_targets_to_volumes()
    assert list(topology.current_links("stored_on").values_list("child__name", "parent__name")) == [
        ("fs-OST0001", "ef1/lun7")
    ]
