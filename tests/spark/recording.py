"""What a scenario expects of Landfall at each moment, with the listings and the driver's replies
of that moment. With LANDFALL_RECORD=1 a scenario saves them for tests/e2e/test_spark_replay.py."""

import json
import os
import re
import time
from pathlib import Path
from typing import Any

from spark.sparkjob import SparkJob
from support.landfall import Daemon, Job, Landfall
from support.net import fetch
from support.servers.base import Bucket

RECORDINGS = Path(__file__).parent / "recordings"
PREFIX = "events/"


def load(name: str) -> dict[str, Any]:
    return json.loads((RECORDINGS / f"{name}.json").read_text())


def summary(job: Job) -> dict[str, Any]:
    """The job's JSON, with the figures that a scenario can know beforehand."""
    lost, spark = job["lost_writes"] or [], job["spark"] or {}
    return {
        **job,
        **(job["pending"] or {}),
        "lost_files": sorted(write["files"] for write in lost),
        "lost_partitions": sorted({name for write in lost for name in write["partitions"]}),
        "stale_trees": (job["stale_staging"] or {}).get("trees"),
        "driver_up": spark.get("up"),
        "records": spark.get("records_written"),
        "failed_preconditions": spark.get("failed_preconditions"),
    }


def expect(daemon: Daemon, expected: dict[str, Any]) -> Job:
    """Waits for these values of summary() to come and to last. `says` is part of the reason."""

    def differences(job: Job) -> dict[str, Any]:
        seen = summary(job)
        seen["says"] = expected["says"] if expected.get("says", "\0") in job["reason"] else None
        return {key: seen[key] for key, value in expected.items() if seen[key] != value}

    def describe() -> str:
        return f"{expected}, but these differ: {differences(daemon.job())}\n{daemon.job()}"

    daemon.wait_polls()
    daemon.wait_for(lambda: not differences(daemon.job()), describe)
    job = daemon.wait_polls()
    assert not differences(job), f"it did not last: {job}"
    return job


def _listing(bucket: Bucket) -> dict[str, Any]:
    objects = bucket.call("list_objects_v2", Prefix=PREFIX).get("Contents", [])
    uploads = bucket.call("list_multipart_uploads", Prefix=PREFIX).get("Uploads", [])

    def parts(upload: dict[str, Any]) -> list[dict[str, Any]]:
        reply = bucket.call("list_parts", Key=upload["Key"], UploadId=upload["UploadId"])
        return reply.get("Parts", [])

    return {
        "objects": [
            [o["Key"], o["Size"], o["LastModified"].timestamp(), o["ETag"].strip('"')]
            for o in objects
        ],
        "uploads": [
            [u["Key"], sum(part["Size"] for part in parts(u)), u["Initiated"].timestamp()]
            for u in uploads
        ],
    }


def _driver_replies(job: SparkJob) -> dict[str, Any]:
    """Cut down to what concerns writing, and with this machine's paths and ports replaced."""

    def get(path: str) -> Any:
        text = fetch(f"{job.ui}/api/v1/applications{path}").text
        text = text.replace(str(job.directory), "/opt/spark")
        return json.loads(text.replace(str(job.directory.parent), "/opt"))

    applications = get("")
    own = f"/{applications[0]['id']}"
    environment = get(f"{own}/environment")
    wanted = {
        "sparkProperties": r"commit|master|secret|\.sql\.",
        "hadoopProperties": r"s3a.*(commit|purge)|defaultFS|scheme\.s3a|algorithm\.version",
        "classpathEntries": r"/(spark-(core|hadoop|sql_)|hadoop-(aws|client))",
    }
    executions = get(f"{own}/sql?length=1000")
    for execution in executions:
        execution["nodes"] = [n for n in execution["nodes"] if "Execute" in n["nodeName"]]
        execution["edges"] = []
    return {
        "applications": applications,
        "environment": {
            section: [pair for pair in environment[section] if re.search(pattern, pair[0])]
            for section, pattern in wanted.items()
        },
        "sql": executions,
    }


def _dumps(value: Any, indent: str = "") -> str:
    """JSON with one short record to a line."""
    flat = json.dumps(value)
    if len(flat) < 260 or not isinstance(value, dict | list):
        return flat
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _dumps(item, inner) for item in value) + f"\n{indent}]"
    lines = (f"{inner}{json.dumps(key)}: {_dumps(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


class Watch:
    """Landfall watching PREFIX, and `driver` too if one is given."""

    def __init__(
        self, landfall: Landfall, bucket: Bucket, driver: SparkJob | None, **options: Any
    ) -> None:
        self.bucket, self.driver, self.options = bucket, driver, options
        self.moments: list[dict[str, Any]] = []
        self.daemon = landfall.serve(bucket.url(PREFIX), spark_ui=driver and driver.ui, **options)
        self.expect("at the start")

    def expect(self, moment: str, **expected: Any) -> Job:
        job = expect(self.daemon, expected)
        record = {"moment": moment, "expected": expected, "time": time.time()}
        if self.driver:
            record["driver"] = _driver_replies(self.driver) if self.driver.running else None
        self.moments.append(record | _listing(self.bucket))
        return job

    def save(self, name: str) -> None:
        if os.environ.get("LANDFALL_RECORD"):
            text = _dumps({"options": self.options, "moments": self.moments})
            RECORDINGS.mkdir(exist_ok=True)
            (RECORDINGS / f"{name}.json").write_text(text.replace(self.bucket.name, "lake") + "\n")
