"""A stand-in for a store of profiles, which misbehaves on request. Usage: push_store.py [CERTIFICATE KEY]

It listens on loopback ports that the kernel picks, and prints "ready HTTP-PORT [HTTPS-PORT]". The base URL
/NAME/STEP,STEP,... says how to answer NAME's first request, its second, and so on; the last step repeats. Each
request is logged as a line of JSON in NAME.requests before it is answered.
"""

import collections
import email.utils
import gzip
import hashlib
import http.server
import itertools
import json
import os
import ssl
import sys
import threading
import time

PROTOBUF = {"Content-Type": "application/x-protobuf"}
turns = collections.defaultdict(itertools.count)


def field(number, data):
    assert len(data) < 128
    return bytes([number << 3 | 2, len(data)]) + data


class Store(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        _, name, script, target = self.path.split("/", 3)
        steps = script.split(",")
        step = steps[min(next(turns[name]), len(steps) - 1)]
        if step == "down":
            step = "200" if os.path.exists(f"{name}.up") else "503"
        record = {
            "step": step,
            "time": time.time(),
            "target": "/" + target,
            "headers": {key.lower(): value for key, value in self.headers.items()},
            "bytes": len(body),
            "digest": hashlib.sha256(body).hexdigest(),
            "text": gzip.decompress(body).decode("ascii", "ignore"),
        }
        with open(f"{name}.{record['digest']}.gz", "wb") as saved:
            saved.write(body)
        with open(f"{name}.requests", "a") as log:
            log.write(json.dumps(record) + "\n")
        try:
            self.answer(int(step)) if step.isdigit() else getattr(self, f"step_{step}")()
        except ConnectionError:
            self.close_connection = True

    def answer(self, status, headers=PROTOBUF, body=b""):
        self.send_response(status)
        for key, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(body)

    def step_seconds(self):
        self.answer(429, {"Retry-After": "2"})

    def step_date(self):
        self.answer(503, {"Retry-After": email.utils.formatdate(int(time.time()) + 3, usegmt=True)})

    def step_partial(self):
        self.answer(200, PROTOBUF, field(1, b"\x08\x01" + field(2, b"too \x1b[31mold")))

    def step_echo(self):
        self.answer(400, PROTOBUF, field(2, f"unknown key {self.headers['Authorization']}".encode()))

    def step_redirect(self):
        self.answer(307, {"Location": "/elsewhere/200/"})

    def step_page(self):
        self.answer(200, {"Content-Type": "text/html"}, b"<html>Sign in</html>")

    def step_flood(self):
        self.answer(200, {"Content-Length": 1 << 50})
        while True:
            self.wfile.write(bytes(65536))

    def step_hang(self):
        self.rfile.read()
        self.close_connection = True

    def step_hangup(self):
        self.close_connection = True

    def log_message(self, *arguments):
        pass


def main(*certificate):
    http.server.ThreadingHTTPServer.request_queue_size = 64
    servers = [http.server.ThreadingHTTPServer(("127.0.0.1", 0), Store) for _ in range(2 if certificate else 1)]
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*certificate)
        servers[1].socket = context.wrap_socket(servers[1].socket, server_side=True)
    for server in servers:
        threading.Thread(target=server.serve_forever).start()
    print("ready", *(server.server_port for server in servers), flush=True)
    threading.Event().wait()


main(*sys.argv[1:])
