"""Garage: the real server that tests use by default."""

from support.net import accepts, free_port
from support.s3 import ACCESS_KEY, REGION, SECRET_KEY
from support.servers.base import S3Server
from support.tools import conda_tool

CONFIG = """\
metadata_dir = "{folder}/meta"
data_dir = "{folder}/data"
db_engine = "sqlite"
replication_factor = 1
rpc_bind_addr = "127.0.0.1:{rpc_port}"
rpc_public_addr = "127.0.0.1:{rpc_port}"
rpc_secret = "{secret}"

[s3_api]
s3_region = "{region}"
api_bind_addr = "127.0.0.1:{port}"
root_domain = ".s3.localhost"
"""


class Garage(S3Server):
    def launch(self) -> None:
        config = self.folder / "garage.toml"
        garage = [conda_tool("garage"), "-c", config]
        first_start = not config.exists()
        if first_start:
            ports = {"port": self.port, "rpc_port": free_port()}
            config.write_text(
                CONFIG.format(folder=self.folder, secret="1" * 64, region=REGION, **ports)
            )
        process = self.spawn(*garage, "server", RUST_LOG="warn")
        if first_start:
            process.wait_for(
                lambda: accepts(self.port) and accepts(ports["rpc_port"]), "it listened"
            )
            node = self.run(*garage, "node", "id", "-q").partition("@")[0]
            self.run(*garage, "layout", "assign", "-z", "test", "-c", "1G", node)
            self.run(*garage, "layout", "apply", "--version", "1")
            self.run(*garage, "key", "import", "--yes", "-n", "test", ACCESS_KEY, SECRET_KEY)
            self.run(*garage, "key", "allow", "--create-bucket", "test")
