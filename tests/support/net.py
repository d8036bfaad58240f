"""Loopback ports, HTTP requests and certificates."""

import contextlib
import fcntl
import functools
import http.client
import os
import random
import socket
import ssl
import subprocess
import urllib.parse
from pathlib import Path
from typing import NamedTuple

from support.tools import CACHE

# Below Linux's ephemeral range, so no outgoing connection takes the port of a stopped server.
PORTS = range(20000, 32000)
_untried = random.SystemRandom().sample(PORTS, len(PORTS))


@functools.cache
def _claims() -> int:
    """A process locks byte N of this file to claim port N from other test processes."""
    CACHE.mkdir(parents=True, exist_ok=True)
    return os.open(CACHE / "ports.lock", os.O_WRONLY | os.O_CREAT, 0o600)


def free_port() -> int:
    while True:
        port = _untried.pop()
        with contextlib.suppress(OSError), socket.socket() as probe:
            fcntl.lockf(_claims(), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
            probe.bind(("127.0.0.1", port))
            return port


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()


def fetch(
    url: str,
    method: str = "GET",
    headers: dict[str, str] | None = None,
    ca_file: Path | None = None,
) -> Response:
    """One request, with no proxy and no redirects. An error status is a response like any other."""
    parts = urllib.parse.urlsplit(url)
    if parts.scheme == "https":
        context = ssl.create_default_context(cafile=ca_file)
        connection = http.client.HTTPSConnection(parts.netloc, timeout=30, context=context)
    else:
        connection = http.client.HTTPConnection(parts.netloc, timeout=30)
    try:
        connection.request(method, url.split(parts.netloc, 1)[1] or "/", headers=headers or {})
        reply = connection.getresponse()
        return Response(reply.status, reply.headers, reply.read())
    finally:
        connection.close()


class Certificate(NamedTuple):
    """Self-signed, so `cert_file` is also the CA file that trusts it."""

    cert_file: Path
    key_file: Path


def make_certificate(
    folder: Path, names: str = "IP:127.0.0.1,DNS:localhost,DNS:*.s3.localhost"
) -> Certificate:
    folder.mkdir(parents=True, exist_ok=True)
    made = Certificate(folder / "cert.pem", folder / "key.pem")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    subject = ["-subj", "/CN=landfall-test", "-addext", f"subjectAltName={names}"]
    files = ["-out", made.cert_file, "-keyout", made.key_file]
    subprocess.run([*command.split(), *subject, *files], check=True, capture_output=True)
    return made
