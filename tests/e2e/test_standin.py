"""The stand-in, read through botocore: what other tests rest on must itself behave as S3 does."""

import pytest
from botocore.exceptions import ClientError

from support.s3 import ACCESS_KEY, DAY, HOUR
from support.servers.base import Bucket, boto_client
from support.standin.layouts import LAYOUTS

KEYS = ["t/a b", "t/a+b", "t/a%20b", "t/a/1", "t/a/2", "t/b&<>", "t/k=v/é", "t/東京/😀", "u"]


@pytest.fixture
def store(standin):
    return standin.bucket("lake")


@pytest.fixture
def reader(standin, store):
    standin.client = boto_client(standin.endpoint)
    return Bucket(standin, "lake")


def error_code(reader):
    with pytest.raises(ClientError) as caught:
        reader.call("list_objects_v2")
    return caught.value.response["Error"]["Code"]


def walk(bucket, **arguments):
    paginator = bucket.server.client.get_paginator("list_objects_v2")
    pages = list(paginator.paginate(Bucket=bucket.name, MaxKeys=2, **arguments))
    return (
        [entry["Key"] for page in pages for entry in page.get("Contents", [])],
        [entry["Prefix"] for page in pages for entry in page.get("CommonPrefixes", [])],
    )


def test_listings_equal_those_of_garage(store, reader, garage):
    real = garage.bucket()
    for bucket in (store, real):
        bucket.put(*KEYS)
    for arguments in (
        {},
        {"Prefix": "t/a"},
        {"Prefix": "t/", "Delimiter": "/"},
        {"Prefix": "t/", "StartAfter": "t/a+b"},
        {"Prefix": "t/", "StartAfter": "a"},
        {"Prefix": "t/", "StartAfter": "z"},
    ):
        assert walk(reader, **arguments) == walk(real, **arguments), arguments


def test_uploads_page_and_complete_back_dated(standin, store, reader):
    now = standin.clock.freeze()
    uploads = store.begin(*KEYS * 150, age=HOUR, parts=2)
    assert reader.uploads() == sorted(uploads)

    store.complete(uploads[0])
    reader.abort(uploads[1])

    (entry,) = reader.call("list_objects_v2")["Contents"]
    assert (entry["Size"], entry["LastModified"].timestamp()) == (200, now - HOUR)
    assert len(reader.call("list_parts", uploads[2])["Parts"]) == 2
    assert store.uploads() == sorted(uploads[2:])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_as_many_keys_as_asked(store, layout):
    size = store.generate("t/", layout, 6000)
    objects = store.objects("t/")
    assert (len(objects), sum(objects.values())) == (6000, size)


def test_signatures_are_checked(standin, reader):
    standin.clock.advance(DAY)
    assert error_code(reader) == "RequestTimeTooSkewed"
    standin.clock.advance(-DAY)
    standin.allow_key(ACCESS_KEY, "another secret")
    assert error_code(reader) == "SignatureDoesNotMatch"
    standin.revoke_key(ACCESS_KEY)
    assert error_code(reader) == "InvalidAccessKeyId"


def test_a_fault_strikes_only_the_chosen_requests(standin, reader):
    standin.fault("error", status=403, code="Nope", operation="ListObjectsV2", after=1)
    assert reader.objects() == {}
    assert reader.uploads() == []
    assert error_code(reader) == "Nope"
    assert reader.objects() == {}
    assert [request.fault for request in standin.requests()] == [None, None, "error", None]
