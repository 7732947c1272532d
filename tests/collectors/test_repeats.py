"""A reply that comes again is not parsed again, and still gives what a fresh parse would."""

from collectors import _repeats
from collectors._repeats import Repeats
from collectors.records import Record


def fan(number=1):
    return Record("fan", "inventory", {"reference": f"fan{number}"}, {"status": "optimal"})


def test_what_a_caller_does_to_its_records_reaches_no_later_poll():
    repeats, given = Repeats(), [fan()]
    repeats.remember("text", given)
    given[0].values["status"] = "failed"
    repeats.recall("text")[0].id["array"] = "ef01"
    assert repeats.recall("text") == [fan()]
    assert repeats.recall("text ") is None


def test_replies_that_never_repeat_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(_repeats, "_MAX_RECORDS", 4)
    repeats = Repeats()
    for number in range(10):
        repeats.remember(str(number), [fan(number), fan(number)])
    repeats.remember("too many", [fan()] * 5)
    assert [text for text in [*map(str, range(10)), "too many"] if repeats.recall(text)] == ["8", "9"]
