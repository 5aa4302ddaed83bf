"""One POST to a chat endpoint.

aiohttp takes a third of httpx2's CPU, which is what bounds a run on one event loop. A call through a proxy is left to
httpx2, which follows more of the proxy variables and kinds.
"""

from __future__ import annotations

import asyncio
import atexit
import base64
import os
from collections.abc import AsyncIterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from ssl import SSLContext
from time import perf_counter
from typing import Any
from urllib.request import getproxies

from evalnb.models import http
from evalnb.models.clients import Clients
from evalnb.records import secrets

_IDLE_SECONDS = 4  # under the five after which many servers hang up
_LONGEST_HEADER = 65_536
_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 20
# By process too, since a fork inherits the sessions but not the threads of their loops.
_sessions: dict[tuple[int, asyncio.AbstractEventLoop], tuple[Any, AsyncIterator[None]]] = {}
_connected: ContextVar[float] = ContextVar("connected")  # when this task's request got its connection


@dataclass(frozen=True)
class Response:
    status: int
    headers: Any
    content: bytes
    seconds: float  # from when there was a connection

    @property
    def is_redirect(self) -> bool:
        return self.status in _REDIRECTS and "location" in self.headers


class Address:
    """A URL as each client wants it, worked out once."""

    def __init__(self, url: Any, base_url: str) -> None:
        import yarl

        self.url, self.base_url = url, base_url
        self.direct = yarl.URL(str(url.copy_with(userinfo=b"")), encoded=True)
        login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
        self.headers = {"authorization": f"Basic {login}"} if url.userinfo else {}
        secrets.remember_among(self.headers.items())


class _Clock:
    def __init__(self) -> None:
        self.sent = perf_counter()

    async def note_event(self, event: str, _: Any) -> None:
        if event.endswith("send_request_headers.started"):
            self.sent = perf_counter()


async def post(clients: Clients, address: Address, headers: dict[str, str], content: bytes) -> Response:
    """The clients' errors are restated, since they hold the request and may quote the key."""
    headers = headers | address.headers
    with clients.lend(_client) as (client, is_new):
        if not isinstance(client, SSLContext):
            request = client.build_request("POST", address.url, headers=headers, content=content)
            return await _follow(
                client, await _send(client, request, address, is_new=is_new), address, headers, content
            )
        if not (response := await _post_directly(client, address, headers, content)).is_redirect:
            return response
        async with _httpx_client(client) as follower:
            return await _follow(follower, response, address, headers, content)


def _client(certificates: SSLContext) -> Any:
    """With no proxy, the loop's one session serves every call, and only the certificates need keeping."""
    return _httpx_client(certificates) if getproxies().keys() & {"http", "https", "all"} else certificates


def _httpx_client(certificates: SSLContext) -> Any:
    import httpx2

    return httpx2.AsyncClient(verify=certificates, timeout=None)


async def _send(client: Any, request: Any, address: Address, *, is_new: bool) -> Response:
    import httpx2

    clock = _Clock()
    request.extensions |= {"trace": clock.note_event} if is_new else {}
    try:
        response = await client.send(request)
    except httpx2.TimeoutException:
        raise TimeoutError from None
    except httpx2.RequestError as error:
        raise http.unreachable(address.base_url, error) from None
    return Response(response.status_code, response.headers, response.content, perf_counter() - clock.sent)


async def _post_directly(
    certificates: SSLContext, address: Address, headers: dict[str, str], content: bytes
) -> Response:
    import aiohttp

    session = await _session()
    options = {"headers": headers, "ssl": certificates, "allow_redirects": False}
    try:
        async with session.post(address.direct, data=content, **options) as answer:
            return Response(answer.status, answer.headers, await answer.read(), perf_counter() - _connected.get())
    except aiohttp.ClientError as error:
        unreachable = http.unreachable(address.base_url, error)
        unreachable.was_connected = not isinstance(error, aiohttp.ClientConnectorError)
        raise unreachable from None


async def _follow(
    client: Any, response: Response, address: Address, headers: dict[str, str], content: bytes
) -> Response:
    """Left to themselves, both clients would hand a key in a header such as `api-key` to any other server."""
    import httpx2

    url, body, left = address.url.copy_with(userinfo=b""), content, _MOST_REDIRECTS
    while response.is_redirect:
        if not left:
            raise http.unreachable(address.base_url, httpx2.TooManyRedirects("too many redirects"))
        try:
            old, url, left = url, url.join(response.headers["location"]), left - 1
        except (httpx2.InvalidURL, UnicodeError) as error:
            raise http.unreachable(address.base_url, error) from None
        headers, body = _headers_after(headers, old, url), body if response.status in (307, 308) else b""
        request = client.build_request("POST" if body else "GET", url, headers=headers, content=body)
        followed = await _send(client, request, address, is_new=False)
        response = replace(followed, seconds=response.seconds + followed.seconds)
    return response


def _headers_after(headers: dict[str, str], old: Any, new: Any) -> dict[str, str]:
    """As in OpenAI's client, a key is kept on the way from http to https."""
    dropped = {"cookie"}
    if (old.scheme, old.host, old.port) != (new.scheme, new.host, new.port):
        dropped |= {"host", "proxy-authorization"}
        if (old.scheme, old.port, new.scheme, new.port, old.host) != ("http", None, "https", None, new.host):
            dropped |= set(filter(secrets.is_secret_name, headers))
    return {name: value for name, value in headers.items() if name not in dropped}


async def _session() -> Any:
    import aiohttp

    if (key := (os.getpid(), asyncio.get_running_loop())) not in _sessions:

        class Connector(aiohttp.TCPConnector):
            """aiohttp's tracing would tell the same, but slows every request."""

            async def connect(self, *arguments: Any, **options: Any) -> Any:
                connection = await super().connect(*arguments, **options)
                _connected.set(perf_counter())
                return connection

        session = aiohttp.ClientSession(
            connector=Connector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            timeout=aiohttp.ClientTimeout(total=None),
            cookie_jar=aiohttp.DummyCookieJar(),
            max_field_size=_LONGEST_HEADER,
        )
        _sessions[key] = session, _closing(key)
        await anext(_sessions[key][1])
    return _sessions[key][0]


async def _closing(key: tuple[int, asyncio.AbstractEventLoop]) -> AsyncIterator[None]:
    """A loop that ends closes its generators, which is the one notice that it gives."""
    try:
        yield
    finally:
        await _sessions.pop(key)[0].close()


@atexit.register
def _close_all() -> None:
    """Or aiohttp would report each as a leak."""
    for (process, loop), (session, _) in list(_sessions.items()):
        with suppress(TimeoutError, RuntimeError):
            if process == os.getpid() and loop.is_running():
                asyncio.run_coroutine_threadsafe(session.close(), loop).result(1)
            elif process == os.getpid() and not loop.is_closed():
                loop.run_until_complete(session.close())
        session.detach()
