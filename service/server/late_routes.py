"""Routes that are loaded by the first request that may need them, so that listening need not wait for their code."""

import asyncio
from collections.abc import Callable

from fastapi import APIRouter
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send


class LateRoutes:
    """`add_rest` runs once, on a thread. The dashboard's files, the websockets and `early` answer meanwhile."""

    def __init__(self, app: ASGIApp, early: APIRouter, add_rest: Callable[[], None]) -> None:
        self._app, self._add_rest = app, add_rest
        self._early_paths = [route.path_regex for route in early.routes if isinstance(route, Route)]
        self._adding: asyncio.Future[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not self._is_early(scope["path"]):
            self._adding = self._adding or asyncio.ensure_future(asyncio.to_thread(self._add_rest))
            await asyncio.shield(self._adding)  # Other requests wait for it too.
        await self._app(scope, receive, send)

    def _is_early(self, path: str) -> bool:
        return path == "/" or path.startswith("/static/") or any(early.match(path) for early in self._early_paths)
