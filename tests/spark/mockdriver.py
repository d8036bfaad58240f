"""A Spark driver's REST API on loopback, answering from recorded replies."""

import email.utils
import http.server
import json
import threading
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl


class MockDriver:
    """`replies` holds "applications", "environment" and "sql" (executions with their details), or
    is None for a driver that is down. `broken` maps the end of a path to a (status, body)."""

    def __init__(self, replies: dict[str, Any] | None, now: Callable[[], float] = time.time):
        self.replies = replies
        self.broken: dict[str, tuple[int, bytes]] = {}
        self.paths: list[str] = []
        mock = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                replies = mock.replies
                if replies is None:
                    return
                status, body = mock.answer(replies, self.path)
                self.send_response_only(status)
                self.send_header("Date", email.utils.formatdate(now(), usegmt=True))
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = False
        self._server.handle_error = lambda *request: None  # a client that has gone
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def answer(self, replies: dict[str, Any], target: str) -> tuple[int, bytes]:
        path, _, query = target.partition("?")
        self.paths.append(path)
        for end, reply in list(self.broken.items()):
            if path.endswith(end):
                return reply
        root = "/api/v1/applications"
        own = f"{root}/{replies['applications'][0]['id']}"
        options = dict(parse_qsl(query))
        left_out = {}
        if options.get("details") == "false":
            left_out |= {"nodes": [], "edges": []}
        if options.get("planDescription") == "false":
            left_out |= {"planDescription": ""}
        executions = [execution | left_out for execution in replies["sql"]]
        routes = {
            root: replies["applications"],
            f"{own}/environment": replies["environment"],
            f"{own}/sql": executions[: int(options.get("length", 20))],
            **{f"{own}/sql/{execution['id']}": execution for execution in executions},
        }
        return (200, json.dumps(routes[path]).encode()) if path in routes else (404, b"unknown")

    def __enter__(self) -> "MockDriver":
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()
