"""SeaweedFS, which lists out of byte order and gives uploads no date."""

import json

from support.net import free_port
from support.s3 import ACCESS_KEY, SECRET_KEY
from support.servers.base import S3Server
from support.tools import conda_tool

IDENTITY = {
    "name": "test",
    "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
    "actions": ["Admin", "Read", "Write", "List"],
}


class SeaweedFS(S3Server):
    """For its first 15 seconds it holds up writes, so its tests share one xdist worker."""

    def launch(self) -> None:
        config = self.folder / "s3.json"
        config.write_text(json.dumps({"identities": [IDENTITY]}))
        parts = ("master", "volume", "filer")
        self.spawn(
            conda_tool("seaweedfs", "weed"),
            "server",
            f"-dir={self.folder}",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
            "-master.peers=none",
            "-master.volumeSizeLimitMB=16",
            "-volume.max=500",
            "-filer",
            "-s3",
            f"-s3.config={config}",
            f"-s3.port={self.port}",
            "-s3.port.iceberg=0",
            *(f"-{part}.port={free_port()}" for part in parts),
            *(f"-{part}.port.grpc={free_port()}" for part in (*parts, "s3")),
        )
