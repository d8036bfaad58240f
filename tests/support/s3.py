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


def data_objects(objects: dict[str, int], prefix: str) -> dict[str, int]:
    """Of sizes by key, those that a reader of the table at `prefix` would see."""

    def hidden(name: str) -> bool:
        return name.startswith(".") or (name.startswith("_") and "=" not in name)

    return {
        key: size
        for key, size in objects.items()
        if key.startswith(prefix)
        and size > 0
        and not key.endswith(("/", "_$folder$", "._COPYING_"))
        and not any(map(hidden, key.removeprefix(prefix).split("/")))
    }
