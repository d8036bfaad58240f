"""Ceph RGW over one monitor and one in-memory OSD. It does not survive stop()."""

import uuid

from support.net import accepts, free_port
from support.s3 import ACCESS_KEY, SECRET_KEY
from support.servers.base import S3Server
from support.tools import system_tool

CONFIG = """\
[global]
fsid = {fsid}
mon host = {monitor}
public addr = 127.0.0.1
cluster addr = 127.0.0.1
auth cluster required = none
auth service required = none
auth client required = none
ms mon client mode = crc
run dir = {folder}
admin socket =
crash dir = {folder}/crash
log file = {folder}/$name.log
mon cluster log file = {folder}/cluster.log
mon data = {folder}/mon
mon data avail crit = 0
osd data = {folder}/osd
osd objectstore = memstore
osd pool default size = 1
osd pool default min size = 1
osd pool default pg num = 4
osd pool default pgp num = 4
osd crush chooseleaf type = 0
rgw data = {folder}/rgw
rgw frontends = beast endpoint=127.0.0.1:{port}
"""


class Ceph(S3Server):
    def launch(self) -> None:
        for program in ("ceph-mon", "ceph-osd", "radosgw"):
            system_tool(program, program)
        fsid, monitor = uuid.uuid4(), f"[v2:127.0.0.1:{free_port()}]"
        config, monmap = self.folder / "ceph.conf", self.folder / "monmap"
        config.write_text(
            CONFIG.format(fsid=fsid, monitor=monitor, folder=self.folder, port=self.port)
        )
        cluster = ["-c", config]

        self.run("monmaptool", "--create", "--addv", "a", monitor, "--fsid", fsid, monmap)
        self.run("ceph-mon", *cluster, "--mkfs", "-i", "a", "--monmap", monmap)
        self.spawn("ceph-mon", *cluster, "-f", "-i", "a")

        (self.folder / "osd").mkdir()
        osd = uuid.uuid4()
        self.run("ceph", *cluster, "osd", "new", osd)
        self.run("ceph-osd", *cluster, "--mkfs", "-i", "0", "--osd-uuid", osd)
        self.spawn("ceph-osd", *cluster, "-f", "-i", "0")

        gateway = self.spawn("radosgw", *cluster, "-f")
        gateway.wait_for(lambda: accepts(self.port), "it listened", 120)
        keys = ["--access-key", ACCESS_KEY, "--secret-key", SECRET_KEY]
        self.run("radosgw-admin", *cluster, "user", "create", "--uid=t", "--display-name=t", *keys)
