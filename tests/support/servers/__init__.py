"""Real servers on loopback. Each is a context manager that keeps its state in one folder."""

from support.servers.base import Bucket, S3Server
from support.servers.ceph import Ceph
from support.servers.garage import Garage
from support.servers.minio import MinIO
from support.servers.prometheus import Prometheus
from support.servers.seaweedfs import SeaweedFS

__all__ = ["Bucket", "Ceph", "Garage", "MinIO", "Prometheus", "S3Server", "SeaweedFS"]
