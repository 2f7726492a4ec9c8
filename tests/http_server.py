"""A web server on loopback that wants a password and a signed query."""

import base64
import contextlib
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRETS = ("reader7", "hunter2", "c0ffee99")
USER, PASSWORD, SIGNATURE = SECRETS


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path, _, query = self.path.partition("?")
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        is_known = SIGNATURE in query and self.headers["Authorization"] == f"Basic {login}"
        if not (is_known or self.server.is_open):
            return self.send_error(403)
        if self.server.refuses_head and self.command == "HEAD":
            return self.send_error(403)
        if (content := self.server.files.get(path)) is None:
            return self.send_error(404)
        if self.server.fails_midway and self.headers["Range"]:
            return self.send_error(500)
        tag = hashlib.sha256(content).hexdigest()
        if wanted := self.headers["Range"]:
            start, last = map(int, wanted.removeprefix("bytes=").split("-"))
            content = content[start : last + 1]
        self.send_response(206 if wanted else 200)
        for name, value in {"Content-Length": len(content), "ETag": f'"{tag}"'}.items():
            if name not in self.server.withheld:
                self.send_header(name, value)
        self.end_headers()
        return content

    def do_GET(self):
        with contextlib.suppress(ConnectionError):
            self.wfile.write(self.do_HEAD() or b"")

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.withheld, self.fails_midway = {}, (), False
        self.is_open = self.refuses_head = False
        self.public = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def url(self, path, more=""):
        return f"http://{USER}:{PASSWORD}@127.0.0.1:{self.server_port}{path}?sig={SIGNATURE}{more}"

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
