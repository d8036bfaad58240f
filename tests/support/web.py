"""Small HTTP servers on loopback that run in the test's own process."""

import contextlib
import http.server
import select
import socket
import ssl
import threading
from typing import Any, NamedTuple, TypeVar

from support.net import Certificate

W = TypeVar("W", bound="WebServer")


class Call(NamedTuple):
    method: str
    path: str
    headers: dict[str, str]  # names in lower case
    body: bytes


class _Handler(http.server.BaseHTTPRequestHandler):
    server: "WebServer"

    def respond(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        call = Call(self.command, self.path, headers, body)
        self.server.calls.append(call)
        with contextlib.suppress(OSError):
            self.server.serve(self, call)

    do_GET = do_PUT = do_POST = do_CONNECT = respond

    def date_time_string(self, timestamp: float | None = None) -> str:
        return super().date_time_string(self.server.now())

    def log_message(self, *args: Any) -> None:
        pass


class WebServer(http.server.ThreadingHTTPServer):
    """Records calls. Subclasses implement answer()."""

    def __init__(self, tls: Certificate | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls: list[Call] = []
        self.endpoint = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def now(self) -> float | None:
        """For the Date header; None is the real time."""
        return None

    def answer(self, call: Call) -> tuple[int, str]:
        return 200, ""

    def serve(self, handler: _Handler, call: Call) -> None:
        status, text = self.answer(call)
        handler.send_response(status)
        handler.send_header("Content-Length", str(len(text.encode())))
        handler.end_headers()
        handler.wfile.write(text.encode())

    def __enter__(self: W) -> W:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


class Proxy(WebServer):
    """Tunnels CONNECT to loopback ports, and refuses all else."""

    def answer(self, call: Call) -> tuple[int, str]:
        return 403, ""

    def serve(self, handler: _Handler, call: Call) -> None:
        host, _, port = call.path.partition(":")
        if (call.method, host) != ("CONNECT", "127.0.0.1"):
            return super().serve(handler, call)
        with socket.create_connection((host, int(port))) as upstream:
            handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {upstream: handler.connection, handler.connection: upstream}
            while data := (end := select.select(list(other), [], [])[0][0]).recv(65536):
                other[end].sendall(data)
