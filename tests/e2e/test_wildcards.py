"""Many tables: wildcard URLs, shared listings, shards and large scrapes."""

import gzip

from support.landfall import pending
from support.metrics import Metrics
from support.s3 import HOUR
from support.wait import wait_for


def tables(lake, count):
    lake.put(*(f"tables/t{n:04d}/a.orc" for n in range(count)))
    return {"name": "w", "url": lake.url("tables/*/")}


def check_names(landfall, job, **options):
    return sorted(
        j["name"] for j in landfall.check(config=landfall.config([job]), **options).json["jobs"]
    )


def wait_all_polled(daemon, count, polls=1):
    def polled():
        jobs = daemon.jobs()
        return len(jobs) == count and all(job["polls"] >= polls for job in jobs.values())

    daemon.wait_for(polled, f"{count} jobs to be polled", timeout=90)


def test_each_match_is_a_job_with_its_own_verdict(landfall, garage_lake):
    lake = garage_lake
    lake.put("w/sales/orders/dt=1/a", "w/sales/orders/dt=2/b", "w/sales/orders_v2/a")
    lake.put("w/é x+/%41/a", "w/tmp/scratch/a", "w/readme.txt", "w/sales/readme.txt")
    lake.begin("w/sales/orders_v2/b", "w/tmp/scratch/b", "w/sales/stray")
    job = {"name": "w", "url": lake.url("w/*/*/"), "exclude": ["tmp/*"], "labels": {"team": "x"}}

    jobs = landfall.check(config=landfall.config([job])).json["jobs"]

    assert {job["name"]: (job["url"], job["objects"], job["pending"]) for job in jobs} == {
        "w/sales/orders": (lake.url("w/sales/orders/"), 2, pending()),
        "w/sales/orders_v2": (lake.url("w/sales/orders_v2/"), 1, pending(in_flight=1)),
        "w/é x+/%41": (lake.url("w/é x+/%41/"), 1, pending()),
    }
    assert all(job["labels"] == {"team": "x"} for job in jobs)


def test_a_wildcard_may_be_part_of_a_name_and_precede_fixed_ones(landfall, lake):
    lake.put("w/a.db/events/1", "w/b.db/events/1", "w/b.db/other/1", "w/c.txt/events/1")
    jobs = landfall.check(lake.url("w/*.db/events/")).json["jobs"]
    assert {job["url"]: job["objects"] for job in jobs} == {
        lake.url("w/a.db/events/"): 1,
        lake.url("w/b.db/events/"): 1,
    }


def test_hidden_directories_are_no_tables(landfall, lake):
    lake.put("tables/_temporary/0/a", "tables/.Trash/a")
    assert check_names(landfall, tables(lake, 1)) == ["w/t0000"]


def test_tables_come_and_go_and_the_others_keep_their_counters(landfall, lake):
    config = landfall.config([tables(lake, 2)], defaults={"discovery_interval": "300ms"})
    daemon = landfall.serve(config=config)
    daemon.wait_job("w/t0000", objects=1)
    lake.put("tables/t0000/b.orc")
    daemon.wait_job("w/t0000", objects_landed=1)

    lake.put("tables/new/a.orc")
    lake.delete_prefix("tables/t0001/")

    daemon.wait_for(lambda: set(daemon.jobs()) == {"w/t0000", "w/new"}, "discovery")
    assert daemon.wait_job("w/new", objects=1)["objects_landed"] == 0
    assert daemon.job("w/t0000")["objects_landed"] == 1
    assert not daemon.metrics().select("verdict", job_name="w/t0001")


def test_no_match_is_unknown_until_there_is_one(landfall, lake):
    config = landfall.config([tables(lake, 0)], defaults={"discovery_interval": "300ms"})
    result = landfall.check(config=config)
    assert (result.code, result.job["name"], result.job["verdict"]) == (3, "w", "unknown")

    daemon = landfall.serve(config=config)
    daemon.wait_metric("poll_success", 0, job_name="w")
    lake.put("tables/t/a.orc")
    daemon.wait_for(lambda: list(daemon.jobs()) == ["w/t"], "discovery")


def test_a_failed_discovery_drops_no_job(landfall, standin, lake):
    defaults = {"discovery_interval": "300ms"}
    config = landfall.config([tables(lake, 2)], defaults=defaults, s3={"max_attempts": 1})
    daemon = landfall.serve(config=config)
    wait_all_polled(daemon, 2)

    lake.configure(denied=("s3:ListBucket",))

    daemon.wait_job("w", verdict="unknown")
    assert {"w/t0000", "w/t0001"} <= set(daemon.jobs())


def test_more_matches_than_max_jobs_is_a_clear_refusal(landfall, lake):
    jobs = [tables(lake, 6), {"name": "fixed", "url": lake.url("tables/t0000/")}]

    result = landfall.check(config=landfall.config(jobs, max_jobs=5))

    found = {job["name"]: job for job in result.json["jobs"]}
    assert (result.code, found["w"]["verdict"], found["fixed"]["objects"]) == (3, "unknown", 1)
    assert "max_jobs" in found["w"]["error"]


def test_siblings_share_one_upload_listing(landfall, standin, lake):
    config = landfall.config([tables(lake, 30)], defaults={"poll_interval": "1s"})
    lake.put("tables/t0007/a.orc", age=2 * HOUR)
    lake.begin("tables/t0007/lost.orc", age=HOUR)

    jobs = landfall.check(config=config).json["jobs"]
    assert [job["name"] for job in jobs if job["verdict"] != "landing"] == ["w/t0007"]
    assert standin.counts()["ListMultipartUploads"] == 1

    standin.reset_log()
    wait_all_polled(landfall.serve(config=config), 30, polls=3)
    counts = standin.counts()
    assert counts["ListMultipartUploads"] * 5 < counts["ListObjectsV2"]


def test_polls_are_spread_over_the_interval(landfall, standin, lake):
    jobs = [{"name": f"t{n}", "url": standin.bucket(f"lake{n}").url("t/")} for n in range(20)]
    daemon = landfall.serve(config=landfall.config(jobs, defaults={"poll_interval": "2s"}))
    wait_all_polled(daemon, 20, polls=2)
    standin.reset_log()

    wait_for(lambda: standin.counts()["ListMultipartUploads"] >= 20, "a round of polls")

    times = [request.received for request in standin.requests("ListMultipartUploads")[:20]]
    assert max(sum(start <= t < start + 0.2 for t in times) for start in times) <= 12


def test_shards_divide_the_jobs_by_name(landfall, lake):
    job = tables(lake, 40)
    shards = [check_names(landfall, job, shard=f"{index}/3") for index in range(3)]
    assert sorted(sum(shards, [])) == check_names(landfall, job)
    assert all(len(shard) >= 5 for shard in shards)

    lake.put("tables/a-first/a.orc")

    again = check_names(landfall, job, shard="1/3")
    assert [name for name in again if name != "w/a-first"] == shards[1]


def test_more_than_a_page_of_tables_and_a_gzipped_scrape(landfall, lake):
    config = landfall.config([tables(lake, 1050)], defaults={"poll_interval": "1h"})
    daemon = landfall.serve(config=config)
    daemon.wait_for(lambda: daemon.metrics().sum("objects") == 1050, "every table to be counted")

    plain, packed = daemon.get("/metrics"), daemon.get("/metrics", Accept_Encoding="gzip")

    assert (plain.headers["Content-Encoding"], packed.headers["Content-Encoding"]) == (None, "gzip")
    assert len(packed.body) * 5 < len(plain.body)
    for text in (plain.text, gzip.decompress(packed.body).decode()):
        assert Metrics(text).sum("objects") == 1050
