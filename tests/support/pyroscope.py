"""A strict stand-in for Pyroscope's push API, with the default limits of its distributor."""

import base64
import json
import re
import ssl
import subprocess
import threading
import time
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .needs import need_program
from .stored import SECOND, Pprof

WORD = re.compile(r"[a-zA-Z_][a-zA-Z0-9_]*")
BURST_BYTES = 2 << 20
HANG = "hang"

Request = namedtuple("Request", "time headers body status")
Received = namedtuple("Received", "labels profile")


def check_labels(pairs):
    assert all(set(pair) == {"name", "value"} for pair in pairs)
    labels = {pair["name"]: pair["value"] for pair in pairs}
    assert len(labels) == len(pairs) <= 30, "duplicate or too many labels"
    assert WORD.fullmatch(labels["__name__"]) and labels["service_name"]
    for name, value in labels.items():
        assert WORD.fullmatch(name) and len(name) <= 1024 and 0 < len(value.encode()) <= 2048
    return labels


def check_profile(sample):
    assert set(sample) <= {"rawProfile", "ID"}
    profile = Pprof(base64.b64decode(sample["rawProfile"], validate=True))
    assert 0 < len(profile.samples) <= 16000 and profile.size <= 4 << 20
    assert -600 < time.time() - profile.start / SECOND < 3600, "outside the ingestion window"
    assert all(WORD.fullmatch(word) for pair in [*profile.types, profile.period_type]
               for word in pair)
    assert not any(sample.labels for sample in profile.samples), "each would make a series"
    return profile


def decode(path, headers, body):
    assert path == "/push.v1.PusherService/Push"
    assert headers["Content-Type"] == "application/json"
    request, received = json.loads(body), []
    assert set(request) == {"series"}
    for series in request["series"]:
        assert set(series) == {"labels", "samples"}
        labels = check_labels(series["labels"])
        received += [Received(labels, check_profile(sample)) for sample in series["samples"]]
    assert received, "no profiles received"
    assert sum(item.profile.size for item in received) <= BURST_BYTES, "rate limited for ever"
    return received


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        status = self.server.take(self.path, self.headers, body) if len(body) == length else HANG
        if status == HANG:
            self.close_connection = True
            self.server.closing.wait()
            return
        answer = b"{}" if status == 200 else b'{"message":"no \x1b[31m"}'
        self.send_response(status)
        for name, value in {"Content-Length": len(answer), **self.server.extra_headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *arguments):
        pass


class Pyroscope(ThreadingHTTPServer):
    """Answers with each of `script` in turn, and then with `status`."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.status, self.extra_headers = [], 200, {}
        self.requests, self.received, self.faults = [], [], []
        self.closing = threading.Event()
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def take(self, path, headers, body):
        arrived = time.monotonic()
        status = self.script.pop(0) if self.script else self.status
        try:
            received = decode(path, headers, body)
            self.received += received if status == 200 else []
        except Exception as fault:
            self.faults.append(repr(fault))
            status = 400
        self.requests.append(Request(arrived, headers, body, status))
        return status

    def profiles(self):
        """What a query would read: of a series's profiles of one millisecond, only one."""
        return list({(str(sorted(item.labels.items())), item.profile.start // 10**6): item.profile
                     for item in self.received}.values())

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()
        assert not self.faults


def make_certificate(folder, subject):
    """A self-signed certificate for "IP:ADDRESS" or "DNS:NAME", with its key beside it."""
    path = folder / "server.pem"
    subprocess.run([need_program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:prime256v1", "-nodes", "-days", "1", "-subj", "/CN=test",
                    "-addext", f"subjectAltName={subject}", "-out", path, "-keyout",
                    path.with_suffix(".key")], check=True, capture_output=True)
    return path
