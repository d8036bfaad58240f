"""What real servers and the stand-in have in common."""

import uuid
from typing import NamedTuple, Protocol

# Dummy keys, in the one shape that Garage accepts. Every test server uses them.
ACCESS_KEY = "GK" + "0123456789ab" * 2
SECRET_KEY = "5ec2e7" + "0" * 58
REGION = "us-east-1"

MINUTE, HOUR, DAY = 60, 3600, 86400


class Upload(NamedTuple):
    key: str
    upload_id: str


class Server(Protocol):
    @property
    def endpoint(self) -> str: ...


def spark_files(folder: str, count: int, write: str | None = None) -> list[str]:
    """The keys of one Spark write below `folder`, which ends in a slash. They share a UUID."""
    write = write or str(uuid.uuid4())
    return [f"{folder}part-{n:05d}-{write}.c000.zstd.orc" for n in range(count)]
