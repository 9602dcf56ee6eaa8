"""One HTTP exchange: sent once, to the named host only, within a deadline and a size limit."""

import asyncio
import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass

import httpx

from ...domain.dispatch.calls import MAX_REPLY_BYTES, CallFailed
from ...domain.dispatch.terms import Failure
from ...domain.errors import InputError
from ..network import PROXY_VARIABLE
from .endpoint import Endpoint

# Room for the largest reply once it is escaped, and for the model's thinking beside it.
MAX_BODY_BYTES = 4 * MAX_REPLY_BYTES

_HEADERS = {
    "accept": "application/json",
    "accept-encoding": "identity",
    "content-type": "application/json",
    "user-agent": "ralph",
}
_CONNECT_SECONDS = 10.0
# Servers close an idle connection after two seconds or more. A request that crossed such a close
# could not be resent, since the server may have it, so a connection is given up well before.
_LIMITS = httpx.Limits(max_connections=1, keepalive_expiry=1.0)
# A call is silent while the model works, and routers forget silent connections.
_KEEP_IDLE = getattr(socket, "TCP_KEEPIDLE", None) or getattr(socket, "TCP_KEEPALIVE")  # noqa: B009
_SOCKET_OPTIONS = [
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    (socket.IPPROTO_TCP, _KEEP_IDLE, 60),
]
_LASTING_TLS_FAULTS = ("CERTIFICATE_VERIFY_FAILED", "WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    """Names are in lower case."""
    body: bytes
    """As it came, never decompressed. Empty when `oversized`."""
    oversized: bool = False


class Transport:
    """Each call in flight has a connection of its own: a shared pool is scanned on every call.

    These are httpx's bare transports, which have no redirects, cookies or ambient proxies.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._tls = _tls_context(endpoint)
        self._slots: list[httpx.AsyncHTTPTransport] = []
        self._idle: list[httpx.AsyncHTTPTransport] = []
        self._urls: dict[str, httpx.URL] = {}
        try:
            httpx.URL(endpoint.base_url)
            self._proxy = self._proxy_at(endpoint.proxy) if endpoint.proxy else None
        except httpx.InvalidURL, ValueError:
            raise InputError(f"the base URL or {PROXY_VARIABLE} is not a valid URL") from None

    async def send(
        self, path: str, headers: Mapping[str, str], body: bytes | None, timeout: float
    ) -> Response:
        """POST the body, or GET if there is none. Raises `CallFailed` if no response comes."""
        if path not in self._urls:
            self._urls[path] = httpx.URL(self._endpoint.url(path))
        request = httpx.Request(
            "GET" if body is None else "POST",
            self._urls[path],
            headers={**_HEADERS, **headers},
            content=body,
            extensions={"timeout": {"connect": _CONNECT_SECONDS}},
        )
        slot = self._idle.pop() if self._idle else self._new_slot()
        try:
            # httpx times each read, so alone it would wait for ever on a body that drips.
            async with asyncio.timeout(timeout):
                return await _read(await slot.handle_async_request(request))
        except TimeoutError:
            raise CallFailed(
                Failure.TIMEOUT, f"{request.url} gave no whole reply within {timeout:g} s"
            ) from None
        except (httpx.TransportError, OSError) as error:
            raise _connection_failure(error, self._endpoint.base_url) from None
        finally:
            self._idle.append(slot)

    async def aclose(self) -> None:
        for slot in self._slots:
            await slot.aclose()

    def _new_slot(self) -> httpx.AsyncHTTPTransport:
        slot = httpx.AsyncHTTPTransport(
            verify=self._tls,
            trust_env=False,
            limits=_LIMITS,
            proxy=self._proxy,
            socket_options=_SOCKET_OPTIONS,
        )
        self._slots.append(slot)
        return slot

    def _proxy_at(self, url: str) -> httpx.Proxy:
        return httpx.Proxy(url, ssl_context=self._tls if _is_https(url) else None)


async def _read(response: httpx.Response) -> Response:
    headers = dict(response.headers.items())
    body = bytearray()
    try:
        async for chunk in response.aiter_raw():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                return Response(response.status_code, headers, b"", oversized=True)
    finally:
        await response.aclose()
    return Response(response.status_code, headers, bytes(body))


def _tls_context(endpoint: Endpoint) -> ssl.SSLContext:
    if endpoint.ca_bundle:
        try:
            return ssl.create_default_context(cafile=endpoint.ca_bundle)
        except OSError as error:
            raise InputError(
                f"ca_bundle: {endpoint.ca_bundle} cannot be read as PEM certificates "
                f"({error.strerror})"
            ) from None
    if _is_https(endpoint.base_url) or _is_https(endpoint.proxy or ""):
        return httpx.create_ssl_context(trust_env=False)
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # never used, so no roots are loaded


def _is_https(url: str) -> bool:
    return url.lower().startswith("https:")


def _connection_failure(error: Exception, url: str) -> CallFailed:
    cause = str(error) or type(error).__name__
    if isinstance(error, httpx.ProxyError):
        failure = Failure.CONNECTION_ERROR if cause.startswith("5") else Failure.BAD_ENDPOINT
        message = f"the proxy gave no way to {url} ({cause}); check {PROXY_VARIABLE}"
    elif not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return CallFailed(Failure.CONNECTION_ERROR, f"the connection to {url} broke: {cause}")
    elif any(fault in cause for fault in _LASTING_TLS_FAULTS):
        failure = Failure.BAD_ENDPOINT
        message = (
            f"TLS to {url} failed ({cause}); check the base URL, and set ca_bundle if the "
            "certificate comes from a private authority"
        )
    else:
        failure = Failure.CONNECTION_ERROR
        message = f"cannot connect to {url} ({cause}); check the base URL and that the server is up"
    return CallFailed(failure, message, unbilled=True)
