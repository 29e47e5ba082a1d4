"""Binding the port, and running the server until Ctrl-C."""

import asyncio
import contextlib
import errno
import gc
import logging
import re
import secrets
import signal
import socket
import ssl
import sys
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from frontend_dsp import KwscopeError
from service.server.connections import ConnectionLimits, LimitedHttp, Lingering
from service.server.guard import is_loopback
from service.server.limits import MAX_MESSAGE_BYTES
from service.server.messages import LimitedWebSocket, MessageLimits

BACKLOG = 512
_MOST_OPEN_FILES = 4096
# At Python's own, hundreds of streams that start together bring a full collection, which holds the loop for 80 ms.
_GC_THRESHOLDS = 20_000, 20, 100
_GRACE_SECONDS = 0.5
_LONGEST_STOP_SECONDS = 5.0
_START_POLL_SECONDS = 0.005
_SIGNAL_POLL_SECONDS = 0.1
_WINDOWS_ADDRESS_IN_USE = 10048
_NOT_OUR_FAULT = re.compile("graceful shutdown exceeded|without completing response|Invalid UTF-8 sequence")

Companion = Callable[[FastAPI], contextlib.AbstractAsyncContextManager[None]]
"""Serves another port on the same event loop, while it is entered."""


@dataclass(frozen=True)
class Endpoint:
    listener: socket.socket
    url: str
    """What to open, with the token if there is one."""
    token: str | None
    certificate: Path | None
    key: Path | None

    @contextlib.asynccontextmanager
    async def serving(self, app: FastAPI) -> AsyncIterator[None]:
        """As a companion of another endpoint."""
        server = uvicorn.Server(configure(app, self.certificate, self.key))
        task = asyncio.create_task(server.serve([self.listener]))
        try:
            yield
        finally:
            server.should_exit = True
            await task


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI, endpoint: Endpoint, companions: Sequence[Companion]) -> None:
        super().__init__(configure(app, endpoint.certificate, endpoint.key))
        self._companions = [companion(app) for companion in companions]

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        async with contextlib.AsyncExitStack() as stack:
            for companion in self._companions:
                await stack.enter_async_context(companion)
            await super().serve(sockets)


def bind(host: str, port: int, *, flag: str | None = None) -> socket.socket:
    """`flag` is the one that named both, in place of --host and --port."""
    try:
        addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(addresses, key=lambda found: found[0] != socket.AF_INET)
        listener = socket.create_server(address[:2], family=family, backlog=BACKLOG)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) in (errno.EADDRINUSE, _WINDOWS_ADDRESS_IN_USE):
            raise KwscopeError(
                f"port {port} is already in use; stop the program that holds it, or choose another with "
                f"{flag or '--port'}"
            ) from None
        reason = getattr(error, "strerror", error)
        flags = flag or "--host and --port"
        raise KwscopeError(f"cannot listen on {host} port {port} ({reason}); check {flags}") from None
    # Accepted connections inherit this; without it a detection may wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def open_endpoint(host: str, port: int, token: str | None, certificate: Path | None, key: Path | None) -> Endpoint:
    check_access(token, certificate, key)
    return endpoint_on(bind(host, port), host, token, certificate, key)


def endpoint_on(
    listener: socket.socket, host: str, token: str | None, certificate: Path | None, key: Path | None
) -> Endpoint:
    address, port = listener.getsockname()[:2]
    if token is None and not is_loopback(address):
        token = secrets.token_urlsafe(18)
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, host)
    if token is None and not is_loopback(name):
        name = address  # Debian resolves the machine's own name to 127.0.1.1, and the guard would refuse that name.
    url = f"{'https' if certificate else 'http'}://{in_url(name)}:{port}/"
    return Endpoint(listener, url + (f"?token={token}" if token else ""), token, certificate, key)


def check_access(token: str | None, certificate: Path | None, key: Path | None) -> None:
    if token is not None and not re.fullmatch(r"[A-Za-z0-9._~-]{8,200}", token):
        raise KwscopeError("the token must be 8 to 200 letters, digits, dots, dashes or underscores")
    if certificate is None:
        if key:
            raise KwscopeError("--tls-key needs --tls-cert too")
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise KwscopeError(
            f"cannot use the TLS certificate {certificate} ({error.strerror}); give --tls-cert and --tls-key as "
            "matching PEM files, the key without a password"
        ) from None


def configure(app: FastAPI, certificate: Path | None = None, key: Path | None = None) -> uvicorn.Config:
    return uvicorn.Config(
        ConnectionLimits(Lingering(MessageLimits(app))),
        # Not uvloop, even where it is installed: it disregards `ShortReads`, and reads 250 KiB at a time.
        loop="service.server.windows_loop:WindowsLoop" if sys.platform == "win32" else "asyncio",
        http=LimitedHttp,
        ws=LimitedWebSocket,
        reset_contextvars=False,  # The middleware finds its connection in one.
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        ws_ping_timeout=None,  # A sender that is made to wait has its pong queued behind its audio.
        lifespan="off",
        log_config=None,
        access_log=False,  # It would print the token.
        timeout_graceful_shutdown=_GRACE_SECONDS,  # type: ignore[arg-type]  # Typed int; used as seconds.
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )


def run(app: FastAPI, endpoint: Endpoint, on_ready: Callable[[], None], companions: Sequence[Companion] = ()) -> None:
    """Serve until SIGINT or SIGTERM."""
    _allow_open_files()
    server, failures = _Server(app, endpoint, companions), []

    def serve() -> None:
        try:
            server.run([endpoint.listener])
        except BaseException as error:
            failures.append(error)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    logging.getLogger("uvicorn.error").addFilter(_is_our_fault)
    # The threads of slow handlers inherit `daemon` from this one; otherwise the exit would wait for them.
    thread = threading.Thread(target=serve, name="server", daemon=True)
    gc.set_threshold(*_GC_THRESHOLDS)
    gc.freeze()  # Spares each collection, and the exit, every library's objects.
    thread.start()
    while thread.is_alive() and not server.started:
        thread.join(_START_POLL_SECONDS)
    if server.started:
        on_ready()
    while thread.is_alive() and not server.should_exit:
        thread.join(_SIGNAL_POLL_SECONDS)  # On Windows no signal interrupts a wait.
    thread.join(_LONGEST_STOP_SECONDS)  # Some releases of anyio wait for a handler's thread, even once cancelled.
    gc.freeze()
    if failures:
        raise failures[0]


def _allow_open_files() -> None:
    """macOS starts a process with room for 256, which is less than the limit on connections."""
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _MOST_OPEN_FILES if most == resource.RLIM_INFINITY else min(most, _MOST_OPEN_FILES)
        if 0 <= allowed < wanted:
            with contextlib.suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A request that Ctrl-C or a stall cuts short is no error, and a client whose text is not UTF-8 is told so."""
    was_cancelled = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not (was_cancelled or _NOT_OUR_FAULT.search(str(record.msg)))
