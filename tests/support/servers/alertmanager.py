"""Debian's Alertmanager, with clustering off."""

import json
from pathlib import Path
from typing import Any

from support.servers.base import Service
from support.tools import system_tool


class Alertmanager(Service):
    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        super().__init__(folder)
        self.settings = settings

    def launch(self) -> None:
        config = self.folder / "alertmanager.yml"
        config.write_text(json.dumps(self.settings))
        self.spawn(
            system_tool("prometheus-alertmanager", "prometheus-alertmanager"),
            f"--config.file={config}",
            f"--storage.path={self.folder / 'data'}",
            f"--web.listen-address=127.0.0.1:{self.port}",
            "--cluster.listen-address=",
        )
