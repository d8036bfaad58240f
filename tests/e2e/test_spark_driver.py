"""The daemon beside a driver: what real Spark does rarely or slowly, on a mock that starts from
real replies."""

import copy
import datetime

import pytest

from spark import recording
from spark.mockdriver import MockDriver
from support.s3 import MINUTE

RECORDED = recording.load("bypassed_committer")["moments"][-1]["driver"]


class Spark(MockDriver):
    def __init__(self, clock):
        super().__init__(copy.deepcopy(RECORDED) | {"sql": []}, clock.now)
        self.clock = clock
        self.next_id = 0

    def execution(self, rows, path="s3a://lake/events", age=0, **fields):
        """`rows` None is a write whose commit has not returned."""
        made = copy.deepcopy(RECORDED["sql"][0])
        began = datetime.datetime.fromtimestamp(self.clock.now() - age, datetime.timezone.utc)
        metrics = [] if rows is None else [{"name": "number of output rows", "value": f"{rows:,}"}]
        made["nodes"][0]["metrics"] = metrics
        made["planDescription"] = made["planDescription"].replace("s3a://lake/events", path)
        made |= {"id": self.next_id, "submissionTime": f"{began:%Y-%m-%dT%H:%M:%S}.000GMT"}
        self.next_id += 1
        return made | {"duration": 100} | fields

    def wrote(self, *args, **kwargs):
        self.replies["sql"].append(self.execution(*args, **kwargs))

    def restart(self):
        self.next_id = 0
        replies = copy.deepcopy(self.replies) | {"sql": []}
        replies["applications"][0]["attempts"][0]["startTimeEpoch"] += 1
        self.replies = replies


@pytest.fixture
def spark(standin, cleanup):
    return cleanup.enter_context(Spark(standin.clock))


@pytest.fixture
def serve(landfall, lake, spark):
    return lambda: landfall.serve(lake.url("events/"), spark_ui=spark.url)


def test_rows_that_do_not_land_within_the_window(serve, spark, lake, standin):
    daemon = serve()
    spark.wrote(1234)
    recording.expect(daemon, {"verdict": "idle", "records": 1234})
    standin.clock.advance(16 * MINUTE)
    recording.expect(daemon, {"verdict": "silent_no_write", "says": "1,234"})
    spark.wrote(5)
    lake.put("events/a.orc")
    recording.expect(daemon, {"verdict": "landing", "records": 1239})


def test_rows_that_landed_raise_nothing_later(serve, spark, lake, standin):
    daemon = serve()
    daemon.wait_polls()
    spark.wrote(10)
    lake.put("events/a.orc")
    recording.expect(daemon, {"verdict": "landing", "records": 10})
    standin.clock.advance(30 * MINUTE)
    recording.expect(daemon, {"verdict": "landing"})


def test_a_driver_with_a_wrong_clock(landfall, lake, standin, cleanup):
    class Behind:
        def now(self):
            return standin.clock.now() - 60 * MINUTE

    spark = cleanup.enter_context(Spark(Behind()))
    lake.put("events/a.orc", age=10 * MINUTE)
    spark.wrote(10, age=MINUTE)
    daemon = landfall.serve(lake.url("events/"), spark_ui=spark.url)
    recording.expect(daemon, {"verdict": "landing", "records": 10})
    standin.clock.advance(16 * MINUTE)
    recording.expect(daemon, {"verdict": "silent_no_write"})


def test_check_asks_the_driver_too(landfall, spark, lake):
    spark.wrote(25, age=20 * MINUTE)
    result = landfall.check(lake.url("events/"), spark_ui=spark.url)
    assert (result.code, result.job["verdict"]) == (2, "silent_no_write")
    spark.replies = None
    result = landfall.check(lake.url("events/"), spark_ui=spark.url)
    assert (result.code, result.job["spark"]["up"]) == (0, False)


def test_only_committed_writes_to_the_prefix_count(serve, spark):
    old = {"age": 20 * MINUTE}
    spark.wrote(1, "s3a://lake/events_v2", **old)
    spark.wrote(2, "s3a://lake", **old)
    spark.wrote(4, "hdfs://lake/events", **old)
    spark.wrote(8, status="FAILED", **old)
    spark.wrote(16, status="RUNNING", **old)
    spark.wrote(None, **old)
    spark.wrote(0, **old)
    recording.expect(serve(), {"verdict": "idle", "driver_up": True, "records": 0})


def test_a_commit_in_progress_is_read_again(serve, spark):
    """Spark 3 calls it COMPLETED already, but its duration still grows."""

    class Growing(dict):
        def __or__(self, other):
            self["duration"] += 1
            return dict(self) | other

    spark.replies["sql"] = [Growing(spark.execution(None))]
    daemon = serve()
    daemon.wait_for(lambda: sum(p.endswith("/sql/0") for p in spark.paths) > 3, "four reads")
    spark.replies["sql"] = [spark.execution(7, id=0, duration=9000)]
    recording.expect(daemon, {"records": 7})


def test_the_counter_survives_eviction_outage_and_restart(serve, spark):
    spark.wrote(10)
    spark.wrote(20)
    daemon = serve()
    daemon.wait_metric("spark_records_written_total", 30)
    del spark.replies["sql"][0]
    spark.wrote(1)
    daemon.wait_metric("spark_records_written_total", 31)

    replies, spark.replies = spark.replies, None
    assert daemon.wait_metric("spark_driver_up", 0).select("precondition_ok") == []
    spark.replies = replies
    recording.expect(daemon, {"driver_up": True, "records": 31})
    assert sum(path.endswith("/sql/1") for path in spark.paths) == 1
    assert sum(path.endswith("/environment") for path in spark.paths) == 1

    spark.restart()
    daemon.wait_for(lambda: sum(p.endswith("/environment") for p in spark.paths) == 2, "an audit")
    spark.wrote(100)
    spark.wrote(200)
    recording.expect(daemon, {"records": 331})


def test_one_unreadable_execution_hides_no_other(serve, spark):
    spark.wrote(1)
    spark.wrote(2)
    spark.broken["/sql/1"] = (500, b"")
    recording.expect(serve(), {"driver_up": True, "records": 1})


def test_preconditions_are_metrics(serve):
    metrics = serve().wait_metric("precondition_ok", 0, rule="committer_bypassed")
    failing = [s.labels["rule"] for s in metrics.select("precondition_ok") if s.value == 0]
    assert failing == ["committer_bypassed"]
    assert metrics.get("precondition_ok", rule="staging_handoff") == 1
    assert metrics.get("precondition_ok", rule="orphans_stay") is None


def test_an_old_lost_write_outlives_a_thousand_newer_ones(serve, spark):
    spark.wrote(1, age=20 * MINUTE)
    daemon = serve()
    recording.expect(daemon, {"verdict": "silent_no_write"})
    for total in range(101, 1102, 100):
        spark.replies["sql"] = [spark.execution(1) for _ in range(100)]
        daemon.wait_metric("spark_records_written_total", total)
    recording.expect(daemon, {"verdict": "silent_no_write"})
