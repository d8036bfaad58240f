"""What counts as data, as landed and as pending."""

import datetime
import time

import pytest

from support.landfall import pending
from support.s3 import DAY, HOUR, MINUTE, spark_files


def epoch(text):
    return datetime.datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def test_back_dated_commits_overwrites_and_compaction(landfall, garage_lake, prometheus):
    lake = garage_lake
    first, slow, compacted = (spark_files("t/dt=1/", count) for count in (10, 4, 3))
    uploads = lake.begin(*slow, size=7)
    time.sleep(1.1)  # so that the uploads, which Garage dates by their start, are the older
    lake.put(*first, size=10)
    daemon = landfall.serve(lake.url("t/"))
    scraper = prometheus(daemon.address)

    def expect(*counts):
        names = ("objects", "bytes", "objects_landed", "landed_bytes", "objects_removed")
        job = daemon.wait_polls(2)
        assert tuple(job[name] for name in names) == counts

    expect(10, 100, 0, 0, 0)
    lake.complete(*uploads)
    expect(14, 128, 4, 28, 0)
    lake.put(*first[:2], size=10)
    expect(14, 128, 6, 48, 2)
    lake.put(*compacted, size=10)
    lake.delete(*first[-3:])
    expect(14, 128, 9, 78, 5)
    scraper.wait_query(
        "landfall_objects == 14 and landfall_objects_landed_total == 9"
        " and landfall_landed_bytes_total == 78 and landfall_objects_removed_total == 5"
    )


def test_only_what_a_reader_sees_is_data(landfall, lake):
    data = ["a.orc", "_k=v/a.orc", "dt=1/a_b.orc", "dt=1/a.b/c", "x_$folder$/a"]
    hidden = [
        *("_SUCCESS", ".a.crc", ".k=v/a.orc", "_temporary/0/a.orc", "dt=1/_temporary/dt=1/a.orc"),
        *("__magic_job-1/a.orc", "_delta_log/0.json", "dt=1/", "dt=1_$folder$", "a.orc._COPYING_"),
    ]
    lake.put(*(f"_db/t/{key}" for key in data), size=10, age=DAY)
    lake.put(*(f"_db/t/{key}" for key in hidden))
    lake.put("_db/t/empty.orc", size=0)
    lake.begin("_db/t/_temporary/0/big.orc", "_db/t/.hidden")

    job = landfall.check(lake.url("_db/t/")).job

    assert (job["objects"], job["bytes"]) == (5, 50)
    assert (job["verdict"], job["pending"]) == ("writing", pending(in_flight=2))


@pytest.mark.parametrize("url", ["s3://lake/events", "s3a://lake/events/", "s3n://lake/events"])
def test_a_prefix_is_a_directory(landfall, lake, url):
    lake.put("events/a", "events_v2/a", "events", "events.csv", "events0")
    lake.begin("events/b", "events_v2/b", "events")

    job = landfall.check(url).job

    assert (job["name"], job["url"]) == ("lake/events", "s3://lake/events/")
    assert (job["objects"], job["pending"]) == (1, pending(in_flight=1))


def test_a_url_is_never_percent_decoded(landfall, lake):
    lake.put("a%20b/1", "a b/1", "a b/2", "a+b/1", "a+b/2", "a+b/3")
    jobs = landfall.check(*map(lake.url, ("a%20b/", "a b/", "a+b/"))).json["jobs"]
    assert {job["name"]: job["objects"] for job in jobs} == {
        "lake/a%20b": 1,
        "lake/a b": 2,
        "lake/a+b": 3,
    }


def test_a_whole_bucket_can_be_watched(landfall, lake):
    lake.put("a", "b/c")
    assert landfall.check("s3://lake").job["objects"] == 2


def test_uploads_at_one_key_are_counted_one_by_one(landfall, lake):
    lake.put("t/a")
    for age in (0, 30 * MINUTE, DAY):
        lake.begin(*["t/same"] * 700, age=age)
    assert sum(landfall.check(lake.url("t/")).job["pending"].values()) == 2100


def test_sizes_beyond_32_bits_and_small_files(landfall, lake):
    lake.put("t/huge", size=5 << 40)
    lake.put("t/just-large", size=16 << 20)
    lake.put("t/small-1", "t/small-2", size=(16 << 20) - 1)

    job = landfall.check(lake.url("t/")).job

    assert job["bytes"] == (5 << 40) + (48 << 20) - 2
    assert (job["largest_object_bytes"], job["small_objects"]) == (5 << 40, 2)
    assert landfall.check(lake.url("t/"), small_file_size="1GiB").job["small_objects"] == 3


def test_the_largest_object_falls_when_it_is_removed(landfall, lake):
    lake.put("t/large", size=900)
    lake.put("t/small", size=5)
    daemon = landfall.serve(lake.url("t/"))
    daemon.wait_metric("largest_object_bytes", 900)
    lake.delete("t/large")
    daemon.wait_metric("largest_object_bytes", 5)


def test_a_long_upload_lands_when_it_was_last_seen_not_when_it_began(landfall, standin, lake):
    now = standin.clock.freeze()
    lake.put("t/old", age=DAY)
    uploads = lake.begin("t/slow", age=10 * MINUTE)
    daemon = landfall.serve(lake.url("t/"))
    assert epoch(daemon.wait_job(verdict="writing")["last_landing"]) == now - DAY

    lake.complete(*uploads)

    assert epoch(daemon.wait_job(objects_landed=1)["last_landing"]) == now
    metrics = daemon.wait_metric("upload_lifetime_seconds_count", 1)
    assert metrics.get("upload_lifetime_seconds_sum") == pytest.approx(10 * MINUTE, abs=1)


def test_removing_data_is_no_landing(landfall, standin, lake):
    now = standin.clock.freeze()
    lake.put("t/a", "t/b", age=3 * HOUR)
    daemon = landfall.serve(lake.url("t/"))
    daemon.wait_job(objects=2)

    lake.delete("t/a")
    lake.put("t/_SUCCESS")

    job = daemon.wait_job(objects=1, objects_removed=1)
    assert (job["verdict"], job["objects_landed"]) == ("idle", 0)
    assert epoch(job["last_landing"]) == now - 3 * HOUR
