"""Sending without the database, to each kind of pager."""

from spiderops.notifications._direct import DirectAlert, DirectSender
from tests.support.processes import eventually
from tests.support.receivers import Alertmanager, PagerDuty, Smtp, message


def test_a_page_is_retried_where_it_failed_and_resolved_by_the_next_process(configure, tmp_path):
    with PagerDuty(tmp_path) as pager, Smtp(tmp_path) as smtp, Alertmanager(tmp_path) as alertmanager:
        site = configure(pager.receiver(), smtp.receiver(), alertmanager.receiver(), mail=smtp.mail)
        sender, alert, names = DirectSender(site), DirectAlert(message()), {each.name for each in site.receivers}
        pager.script = [(500, {})]

        def tell_the_rest():
            sender.trigger(alert, dict.fromkeys(names - alert.told.keys(), ""))
            return alert.told.keys() == names

        assert not tell_the_rest()
        eventually(tell_the_rest)
        assert (list(pager.open), len(smtp.messages), len(alertmanager.firing)) == (["k1"], 1, 1)
        alert.resolve_note = "cleared"
        assert DirectSender(site).resolve(DirectAlert.from_json(alert.to_json()))
        assert (pager.open, len(smtp.messages), alertmanager.firing) == ({}, 2, [])


def test_mail_is_retried_only_for_the_addresses_that_missed_it(configure, tmp_path):
    with Smtp(tmp_path) as smtp:
        sender = DirectSender(configure(smtp.receiver(to=["a@x.org", "grey@x.org"]), mail=smtp.mail))
        alert, smtp.refusals = DirectAlert(message()), {"grey@x.org": "451 later"}
        sender.trigger(alert, {"mail": ""})
        smtp.refusals = {}
        eventually(lambda: sender.trigger(alert, {"mail": ""}) or alert.told)
        assert smtp.recipients == [["a@x.org"], ["grey@x.org"]]
