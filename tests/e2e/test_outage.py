"""When S3 is away, refuses or stalls: never a false zero, and recovery without help."""

import signal

import pytest

from support.landfall import pending
from support.net import make_certificate
from support.s3 import DAY, MINUTE, SECRET_KEY
from support.servers import Garage
from support.standin import StandIn
from support.wait import wait_for

GAUGES = ("objects", "object_bytes", "pending_uploads", "zero_return")


def assert_blind(daemon, name=None):
    job = daemon.wait_job(name, lambda job: job["error"], verdict="unknown")
    assert (job["objects"], job["bytes"], job["pending"]) == (None, None, None)
    metrics = daemon.wait_metric("poll_success", 0, job_name=job["name"])
    assert [gauge for gauge in GAUGES if metrics.select(gauge, job_name=job["name"])] == []
    return job


def test_a_stopped_server_gives_unknown_and_then_recovery(landfall, prometheus, cleanup, tmp_path):
    server = cleanup.enter_context(Garage(tmp_path / "garage"))
    lake = server.bucket()
    lake.put("t/a", "t/b", "t/c")
    lake.begin("t/d")
    daemon = landfall.use(server).serve(lake.url("t/"), max_attempts=2)
    scraper = prometheus(daemon.address)
    scraper.wait_query("landfall_objects == 3")

    server.stop()
    assert f"127.0.0.1:{server.port}" in assert_blind(daemon)["error"]
    scraper.wait_query('landfall_verdict{verdict="unknown"} == 1')
    scraper.wait_query("landfall_poll_success == 0")
    assert [daemon.get(path).status for path in ("/-/healthy", "/-/ready")] == [200, 200]

    server.start()
    job = daemon.wait_job(verdict="landing", error=None)
    assert (job["objects"], job["objects_landed"], job["objects_removed"]) == (3, 0, 0)
    scraper.wait_query("landfall_poll_success == 1")
    assert scraper.query("min_over_time(landfall_objects[5m])")[0].value == 3
    in_flight = 'min_over_time(landfall_pending_uploads{class="in_flight"}[5m])'
    assert scraper.query(in_flight)[0].value == 1


def test_wrong_keys_give_unknown(landfall, garage_lake):
    garage_lake.put("t/a")
    wrong = landfall.env["AWS_SECRET_ACCESS_KEY"] = SECRET_KEY[::-1]
    daemon = landfall.serve(garage_lake.url("t/"))
    assert "credentials" in assert_blind(daemon)["error"]
    assert wrong not in daemon.log + daemon.get("/api/v1/jobs").text


def test_a_missing_bucket_gives_unknown_until_it_is_made(landfall, garage, garage_lake):
    name = f"{garage_lake.name}-later"
    daemon = landfall.serve(f"s3://{name}/t/")
    assert "NoSuchBucket" in assert_blind(daemon)["error"]

    garage.bucket(name).put("t/a")

    daemon.wait_job(verdict="landing", objects=1, error=None)


def test_one_failed_poll_keeps_the_last_whole_answer(landfall, standin, lake):
    lake.put("t/a")
    daemon = landfall.serve(lake.url("t/"), poll_interval="3s")
    daemon.wait_job(objects=1)

    lake.configure(denied=("s3:ListBucket",))

    metrics = daemon.wait_metric("poll_success", 0)
    assert (metrics.get("objects"), metrics.get("verdict", verdict="landing")) == (1, 1)
    assert metrics.get("s3_requests_total", operation="ListObjectsV2", code="403") >= 1


def test_what_changed_during_an_outage_is_counted_once(landfall, standin, lake):
    lake.put("t/a", "t/b")
    daemon = landfall.serve(lake.url("t/"), max_attempts=1)
    daemon.wait_job(objects=2)

    standin.stop()
    assert_blind(daemon)
    lake.put("t/c", "t/d", "t/e")
    lake.delete("t/a")
    standin.start()

    job = daemon.wait_polls(2)
    assert (job["objects"], job["objects_landed"], job["objects_removed"]) == (4, 3, 1)


def test_a_scan_that_fails_halfway_publishes_nothing(landfall, standin, lake):
    lake.generate("t/", "hive", 4000)
    standin.fault("error", operation="ListObjectsV2", after=2, times=None)
    daemon = landfall.serve(lake.url("t/"), max_attempts=1)
    assert_blind(daemon)

    standin.clear_faults()

    job = daemon.wait_job(where=lambda job: job["objects"] is not None)
    assert (job["objects"], job["objects_landed"]) == (4000, 0)


def test_a_server_that_stops_answering_gives_unknown(landfall, standin, lake):
    lake.put("t/a")
    daemon = landfall.serve(lake.url("t/"), request_timeout="10m")
    daemon.wait_job(objects=1)
    standin.fault("hang", times=None)
    daemon.wait_job(verdict="unknown", objects=None)


@pytest.mark.parametrize("stuck_after", [0, 12], ids=["at once", "with every connection"])
def test_a_stuck_job_delays_no_other(landfall, standin, lake, stuck_after):
    lake.generate("stuck/", "flat", 60_000)
    standin.fault("hang", prefix="stuck/", after=stuck_after, times=None)
    daemon = landfall.serve(
        lake.url("stuck/"), lake.url("t/"), request_timeout="10m", concurrency=8
    )
    wait_for(standin.fault_hits, "a request to hang")
    daemon.wait_polls(5, "lake/t")

    lake.put("t/a")

    daemon.wait_job("lake/t", verdict="landing", objects_landed=1)
    assert daemon.job("lake/stuck")["verdict"] == "unknown"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_a_signal_in_mid_scan_waits_for_no_reply(landfall, standin, lake, number):
    lake.generate("t/", "flat", 60_000)
    standin.fault("hang", operation="ListObjectsV2", after=12, times=None)
    daemon = landfall.serve(lake.url("t/"), request_timeout="10m")
    wait_for(standin.fault_hits, "a request to hang")

    daemon.popen.send_signal(number)

    assert daemon.popen.wait(10) == 0


def test_no_route_causes_a_request(landfall, standin, lake):
    daemon = landfall.serve(lake.url("t/"), poll_interval="1h")
    daemon.wait_job(verdict="idle", where=lambda job: job["lifecycle"])
    standin.reset_log()

    for path in ("/", "/metrics", "/api/v1/jobs", "/-/healthy", "/-/ready"):
        assert daemon.get(path).status == 200
    assert daemon.get("/nothing").status == 404
    assert daemon.get("/metrics", "DELETE").status == 405
    assert standin.requests() == []


@pytest.mark.parametrize("status", [400, 301, 307])
def test_the_region_is_learnt_from_one_refusal(landfall, standin, lake, status):
    lake.configure(region="eu-central-1", wrong_region_status=status)
    lake.generate("t/", "hive", 3000)

    assert landfall.check(lake.url("t/")).job["objects"] == 3000

    refused = [request.operation for request in standin.requests() if request.status == status]
    assert refused.count("ListMultipartUploads") == 1
    assert {request.region for request in standin.requests("ListObjectsV2")} == {"eu-central-1"}


def test_the_region_is_learnt_from_garage(landfall, garage_lake):
    garage_lake.put("t/a")
    assert landfall.check(garage_lake.url("t/"), region="eu-west-3").job["objects"] == 1


@pytest.mark.parametrize("skew", [20 * MINUTE, -20 * MINUTE, 400 * DAY, -3 * DAY])
def test_ages_follow_the_server_however_wrong_our_clock_is(landfall, standin, lake, skew):
    standin.clock.advance(skew)
    lake.put("t/a")
    lake.begin("t/fresh", age=MINUTE)
    lake.begin("t/overdue", age=20 * MINUTE)

    job = landfall.check(lake.url("t/")).job

    assert (job["verdict"], job["pending"]) == ("leaking", pending(in_flight=1, drift=1))


def test_tls_is_verified(landfall, cleanup, certificate):
    server = cleanup.enter_context(StandIn(tls=certificate))
    server.bucket("lake").generate("t/", "hive", 2500)
    landfall.use(server)

    untrusted = landfall.check("s3://lake/t/")
    assert (untrusted.code, server.requests()) == (3, [])
    assert "certificate" in untrusted.job["error"]
    assert "ca_file" in untrusted.job["error"]
    assert landfall.check("s3://lake/t/", ca_file=certificate.cert_file).job["objects"] == 2500


def test_a_trusted_certificate_for_another_name_is_refused(landfall, cleanup, tmp_path):
    certificate = make_certificate(tmp_path, "DNS:other.localhost")
    server = cleanup.enter_context(StandIn(tls=certificate))
    server.bucket("lake")

    result = landfall.use(server).check("s3://lake/t/", ca_file=certificate.cert_file)

    assert (result.code, server.requests()) == (3, [])
    assert "certificate" in result.job["error"]


@pytest.mark.parametrize(("addressing", "host"), [(None, "s3"), ("virtual", "lake.s3")])
def test_both_addressing_styles(landfall, standin, lake, addressing, host):
    lake.put("t/a b+é")
    lake.begin("t/c d+é", age=DAY, size=9)

    job = landfall.check(
        lake.url("t/"), endpoint=standin.virtual_endpoint, addressing=addressing
    ).job

    assert (job["objects"], job["overdue_bytes"]) == (1, 9)
    hosts = {request.headers["host"] for request in standin.requests()}
    assert hosts == {f"{host}.localhost:{standin.port}"}
