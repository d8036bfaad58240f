"""MinIO, which lists no uploads under a prefix."""

from support.s3 import ACCESS_KEY, SECRET_KEY
from support.servers.base import S3Server
from support.tools import conda_tool


class MinIO(S3Server):
    def launch(self) -> None:
        self.spawn(
            conda_tool("minio-server", "minio"),
            "server",
            f"--address=127.0.0.1:{self.port}",
            self.folder / "data",
            MINIO_ROOT_USER=ACCESS_KEY,
            MINIO_ROOT_PASSWORD=SECRET_KEY,
            MINIO_UPDATE="off",
            MINIO_BROWSER="off",
            MINIO_CALLHOME_ENABLE="off",
        )
