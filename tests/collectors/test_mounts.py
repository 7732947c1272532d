from hypothesis import given
from hypothesis import strategies as st

from collectors.lustre._mounts import looks_like_mounts, parse_mounts

MOUNTS = r"""/dev/mapper/ost3 /srv/ost\0403 lustre ro,svname=lab-OST0003,mgsnode=10.0.0.1@o2ib 0 0
10.0.0.1@o2ib:10.0.0.2@o2ib:/lab/home /home lustre ro,flock 0 0
/dev/sda1 / ext4 rw,relatime 0 0
"""


def test_targets_and_client_mounts():
    target, client, _ = parse_mounts(MOUNTS, "mounts").records
    assert (target.id["target"], target.id["path"], target.values) == ("lab-OST0003", "/srv/ost 3", {})
    assert (client.id["filesystem"], client.values, looks_like_mounts(MOUNTS)) == ("lab", {"read_only": True}, True)


@given(st.text().filter(lambda text: "\n" not in text))
def test_a_garbled_line_costs_only_itself(text):
    report = parse_mounts(f"{text}\n{MOUNTS}", "mounts")
    assert report.records[-3:] == parse_mounts(MOUNTS, "mounts").records
    assert len(report.notices) + len(report.records) == 3 + bool(text.strip())
