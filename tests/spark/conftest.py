import itertools

import pytest

from spark.sparkjob import SPARK_4, SparkJob, s3a_settings


@pytest.fixture
def spark(tmp_path, garage, cleanup):
    """spark(settings) lays out an application that writes to Garage; start() runs it."""
    serial = itertools.count()

    def prepare(settings, release=SPARK_4, jars=None):
        everything = s3a_settings(garage.endpoint) | settings
        folder = tmp_path / f"spark-{next(serial)}"
        job = SparkJob(folder, release, everything, jars or release.jars())
        cleanup.callback(job.kill)
        return job

    return prepare


@pytest.fixture
def table(garage_lake):
    return f"s3a://{garage_lake.name}/events"


@pytest.fixture
def audit(landfall):
    """The rules that give an error for an application, from its files alone."""

    def errors(job, **options):
        result = landfall.run("audit", job.conf_file, jars=job.jars_dir, json=True, **options)
        (application,) = result.json["applications"]
        rules = [f["rule"] for f in application["findings"] if f["level"] == "error"]
        assert (result.code == 2) == bool(rules)
        return rules

    return errors
