"""The HTTP server. It answers only on loopback, under its own name, and behind a random token."""

import json
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from textbits.core.errors import TextbitsError, UsageError
from textbits.explorer.session import Session, as_json

LOOPBACK = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_REFUSAL = "Open the address that textbits explore printed.\n"

Endpoint = Callable[[Request], Awaitable[Response]]


class Server:
    """The page of a session, at `address`.

    Other users of a machine can read a command line, so a browser is started on `invitation`,
    which leads to the address only once.
    """

    def __init__(self, session: Session, port: int) -> None:
        try:
            self._socket = socket.create_server((LOOPBACK, port))
        except OSError as error:
            raise TextbitsError(
                f"Cannot listen on port {port}: {error.strerror}. Give another `port`, or 0."
            ) from error
        # Or each short answer waits 40 ms for the browser to acknowledge its headers.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = self._socket.getsockname()[1]
        self._session, self._token = session, secrets.token_urlsafe(18)
        self._tickets = [secrets.token_urlsafe(18)]
        self.address = f"http://{LOOPBACK}:{port}/{self._token}/"
        self.invitation = f"http://{LOOPBACK}:{port}/{self._tickets[0]}/"
        # A request's name is only ever a key of this table, and never a path.
        self._files = {
            file.name: (file.read_bytes(), kind)
            for file in (files(__package__) / "page").iterdir()
            if (kind := _TYPES.get(file.name.rpartition(".")[2]))
        }

    @contextmanager
    def running(self) -> Iterator[threading.Thread]:
        """Serve on another thread, for as long as the block runs."""
        app = Starlette(
            routes=[
                Route("/{token}/{format}/{panel}", self._guarded(self._panel), methods=["POST"]),
                Route("/{token}/status", self._guarded(self._status)),
                Route("/{token}/{name:path}", self._guarded(self._file)),
                Route("/{token:path}", self._guarded(self._to_page)),
            ]
        )
        config = uvicorn.Config(
            app, log_config=None, access_log=False, lifespan="off", ws="none", proxy_headers=False
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[self._socket]], daemon=True)
        thread.start()
        try:
            yield thread
        finally:
            server.should_exit = True
            thread.join()

    def _guarded(self, endpoint: Endpoint) -> Endpoint:
        async def guarded(request: Request) -> Response:
            token = request.path_params["token"].encode()
            # Any port will do, as a tunnel may change it. Another name is another site's page.
            if request.headers.get("host", "").partition(":")[0] not in (LOOPBACK, "localhost"):
                response: Response = PlainTextResponse(_REFUSAL, 403)
            elif secrets.compare_digest(token, self._token.encode()):
                response = await endpoint(request)
            elif self._tickets and secrets.compare_digest(token, self._tickets[0].encode()):
                self._tickets.clear()
                response = await self._to_page(request)
            else:
                response = PlainTextResponse(_REFUSAL, 403)
            response.headers.update(HEADERS)
            return response

        return guarded

    async def _to_page(self, request: Request) -> Response:
        return RedirectResponse(f"/{self._token}/")

    async def _file(self, request: Request) -> Response:
        if (found := self._files.get(request.path_params["name"] or "index.html")) is None:
            return PlainTextResponse("There is no such page.\n", 404)
        return Response(found[0], media_type=found[1])

    async def _status(self, request: Request) -> Response:
        return Response(as_json(self._session.status), media_type="application/json")

    async def _panel(self, request: Request) -> Response:
        is_csv = request.path_params["format"] == "csv"
        answer = self._session.csv if is_csv else self._session.answer
        try:
            if not isinstance(question := json.loads(await request.body()), dict):
                raise UsageError("A question is a JSON object.")
            body = await run_in_threadpool(answer, request.path_params["panel"], question)
        except (TextbitsError, json.JSONDecodeError, UnicodeError) as error:
            return PlainTextResponse(str(error).encode(errors="replace"), 400)
        return Response(body, media_type="text/csv" if is_csv else "application/json")
