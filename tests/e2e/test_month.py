"""The simulated month of support/month, in long steps. Every crash and incident gets polls of its
own; `python3 -m support.month` takes the same month a minute at a time."""

import pytest

from support.month.run import run_month
from support.month.tables import TABLES
from support.s3 import HOUR


@pytest.mark.parametrize("name", TABLES)
def test_a_healthy_month_is_never_critical(landfall, name):
    table = TABLES[name]()
    table.incidents = []

    record = run_month(landfall, table, step=5 * HOUR, seed=2)

    assert [sample for sample in record.samples if sample.critical] == []
    # The month was no quiet one, and Landfall was awake for it.
    assert record.crashes >= 3 and record.objects > 5000
    assert sum(sample.verdict == "leaking" for sample in record.samples) >= record.crashes * 0.8
    outages = len(table.blind + table.hiccups)
    assert sum(sample.verdict == "unknown" for sample in record.samples) == outages


@pytest.mark.parametrize("name", TABLES)
def test_each_incident_is_caught_in_time_and_then_clears(landfall, name):
    record = run_month(landfall, TABLES[name](), step=13 * HOUR, seed=1)

    for incident in record.table.incidents:
        alarms = record.alarms(incident)
        if not incident.verdict:
            assert not alarms, f"{incident.name} is no longer the blind spot that the manual names"
            continue
        assert alarms, f"{incident.name} was missed: {record.during(incident)}"
        assert alarms[0].verdict == incident.verdict, incident.name
        assert 0 < alarms[0].time - incident.first_loss <= incident.within + 1, incident.name
        lapses = [
            sample
            for sample in record.during(incident)
            if alarms[0].time < sample.time < incident.end and not sample.critical
        ]
        assert incident.masked or lapses == [], incident.name
    assert record.false_alarms() == []
