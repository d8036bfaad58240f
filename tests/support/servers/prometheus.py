"""Debian's Prometheus, scraping five times a second."""

import json
import urllib.parse
from pathlib import Path
from typing import Any

from support.metrics import Sample
from support.net import accepts, fetch
from support.servers.base import Service
from support.tools import system_tool


class Prometheus(Service):
    """`settings` are further top-level keys of prometheus.yml, such as rule_files."""

    def __init__(self, folder: Path, *targets: str, **settings: Any) -> None:
        super().__init__(folder)
        scrape = {"job_name": "landfall", "static_configs": [{"targets": targets}]}
        self.settings = {
            "global": {"scrape_interval": "200ms", "evaluation_interval": "200ms"},
            "scrape_configs": [scrape],
            **settings,
        }

    def launch(self) -> None:
        config = self.folder / "prometheus.yml"
        config.write_text(json.dumps(self.settings, default=str))
        self.spawn(
            system_tool("prometheus", "prometheus"),
            f"--config.file={config}",
            f"--storage.tsdb.path={self.folder / 'data'}",
            f"--web.listen-address=127.0.0.1:{self.port}",
            "--scrape.discovery-reload-interval=100ms",
        )

    def ready(self) -> bool:
        return accepts(self.port) and fetch(f"{self.endpoint}/-/ready").status == 200

    def api(self, path: str, **parameters: Any) -> Any:
        response = fetch(f"{self.endpoint}/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
        assert response.status == 200, f"{path} {parameters}: {response.text}"
        return json.loads(response.body)["data"]

    def query(self, expression: str) -> list[Sample]:
        """An instant vector."""
        return [
            Sample(row["metric"].pop("__name__", ""), row["metric"], float(row["value"][1]))
            for row in self.api("query", query=expression)["result"]
        ]

    def wait_query(self, expression: str) -> list[Sample]:
        """Wait until the expression has a result."""
        return self.processes[-1].wait_for(lambda: self.query(expression), expression)
