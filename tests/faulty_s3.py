#!/usr/bin/env python3
"""An S3 server on loopback that misbehaves: faulty_s3.py DIRECTORY [CERTIFICATE KEY]

It writes its port to DIRECTORY/port, keeps objects as files under DIRECTORY/objects, lists them
three to a page, and logs requests to DIRECTORY/requests. It checks no signature. Each request reads
the fault in force from DIRECTORY/fault:

  flaky           every third request fails, each time in another way
  lose            the next PUT of a head is made, but its reply is lost
  unconditional   conditions on a PUT are ignored
  bare            If-Match fails unless its tag is without quotes, as on some Ceph gateways
  slow            a PUT of the journal takes three seconds
  stumble         the next request is reset after four seconds
  babble          everything gets a new text, with a tag of its own
  hang            nothing is answered
  redirect        everything is sent elsewhere on this server
  refuse CODE     everything gets that error
  expire KEY      what is signed with that access key gets ExpiredToken
  accept COUNT    PUTs are refused after that many
"""
import base64
import hashlib
import itertools
import os
import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape

HOME = Path(sys.argv[1])
OBJECTS = HOME / "objects"
PAGE = 3
LOCK = threading.Lock()
ACCEPTED = itertools.count()
FLAWS = itertools.cycle(flaw for bad in ("500", "SlowDown", "reset", "lost", "short")
                        for flaw in (None, None, bad))


def error(status, code):
    return status, f"<Error><Code>{code}</Code></Error>".encode(), {}


def tag_of(data):
    return f'"{hashlib.md5(data).hexdigest()}"'


def listing(bucket, query):
    after = base64.b64decode(query.get("continuation-token", [""])[0]).decode()
    keys = sorted(str(path.relative_to(bucket)) for path in bucket.rglob("*") if path.is_file())
    keys = [key for key in keys if key.startswith(query.get("prefix", [""])[0]) and key > after]
    text = "".join(f"<Contents><Key>{escape(key)}</Key></Contents>" for key in keys[:PAGE])
    text += f"<IsTruncated>{str(len(keys) > PAGE).lower()}</IsTruncated>"
    if len(keys) > PAGE:
        token = base64.b64encode(keys[PAGE - 1].encode()).decode()
        text += f"<NextContinuationToken>{token}</NextContinuationToken>"
    return 200, f"<ListBucketResult>{text}</ListBucketResult>".encode(), {}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def get(self, old):
        if old is None:
            return error(404, "NoSuchKey")
        if self.headers["If-None-Match"] == tag_of(old):
            return 304, b"", {}
        if not self.headers["Range"]:
            return 200, old, {"ETag": tag_of(old)}
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        return (206, old[first:last + 1], {}) if first < len(old) else error(416, "InvalidRange")

    def put(self, path, old, body, fault):
        wanted = self.headers["If-Match"]
        if wanted and fault == "bare":
            wanted = f'"{wanted}"'
        if fault != "unconditional" and (self.headers["If-None-Match"] and old is not None
                                         or wanted and (old is None or wanted != tag_of(old))):
            return error(412, "PreconditionFailed")
        if base64.b64decode(self.headers["Content-MD5"]) != hashlib.md5(body).digest():
            return error(400, "BadDigest")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(body)
        return 200, b"", {"ETag": tag_of(body)}

    def act(self, fault, body):
        url = urlsplit(self.path)
        path = OBJECTS / unquote(url.path).lstrip("/")
        old = path.read_bytes() if path.is_file() else None
        if fault[0] == "refuse":
            return error(403, fault[1])
        if fault[0] == "expire" and f"={fault[1]}/" in self.headers["Authorization"]:
            return error(400, "ExpiredToken")
        if fault[0] == "accept" and self.command == "PUT" and next(ACCEPTED) >= int(fault[1]):
            return error(403, "AccessDenied")
        if fault[0] == "redirect":
            return 307, b"", {"Location": "/elsewhere"}
        if fault[0] == "babble":
            text = os.urandom(100)
            return 200, text, {"ETag": tag_of(text)}
        if url.query:
            return listing(path, parse_qs(url.query))
        if self.command == "GET":
            return self.get(old)
        if self.command == "PUT":
            return self.put(path, old, body, fault[0])
        path.unlink(missing_ok=True)
        return 204, b"", {}

    def serve(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        fault = (HOME / "fault").read_text().split() or [None]
        if fault[0] == "hang":
            time.sleep(600)
        if fault[0] == "slow" and self.command == "PUT" and "/journal/" in self.path:
            time.sleep(3)
        if fault[0] == "stumble":
            (HOME / "fault").write_text("")
            time.sleep(4)
        with LOCK:
            flaw = next(FLAWS) if fault[0] == "flaky" else {"stumble": "reset"}.get(fault[0])
            if fault[0] == "lose" and self.command == "PUT" and self.path.endswith("/head"):
                (HOME / "fault").write_text("")
                flaw = "lost"
            with open(HOME / "requests", "a") as log:
                print(self.command, self.path, len(body), flaw, self.headers["Authorization"],
                      self.headers["x-amz-security-token"], file=log)
            status, reply, headers = (error(500, "InternalError") if flaw in ("500", "reset") else
                                      error(503, flaw) if flaw == "SlowDown" else
                                      self.act(fault, body))
        self.close_connection = flaw in ("reset", "lost", "short")
        if flaw in ("reset", "lost"):
            return
        self.send_response(status)
        for name, value in {"Content-Length": len(reply), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply[:len(reply) // 2] if flaw == "short" else reply)

    do_GET = do_PUT = do_DELETE = serve


def main():
    OBJECTS.mkdir(parents=True, exist_ok=True)
    (HOME / "fault").touch()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if len(sys.argv) > 2:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*sys.argv[2:])
        server.socket = context.wrap_socket(server.socket, server_side=True)
    (HOME / "port.new").write_text(str(server.server_port))
    os.rename(HOME / "port.new", HOME / "port")
    server.serve_forever()


main()
