import asyncio
import gzip
import itertools
import json
import socket
import ssl
import threading
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ralph.adapters.providers.client import HttpClient
from ralph.adapters.providers.endpoint import Endpoint, resolve_endpoint
from ralph.domain.dispatch.calls import CallFailed
from ralph.domain.dispatch.terms import Defect, Failure
from ralph.domain.errors import InputError
from support.model_server import HANG_UP, ModelServer, Raw
from support.provider_calls import (
    KEY,
    REQUEST,
    call,
    chat,
    failed_call,
    failure_of,
    reply_to,
    using,
)


def at(server, **settings):
    return Endpoint("openai", server.url, KEY, **settings)


def through(proxy, server):
    environ = {"RALPH_HTTPS_PROXY": proxy.url.replace("//", "//me:hunter2@")}
    return resolve_endpoint("openai", base_url=server.url, api_key_env="", environ=environ)


@pytest.fixture
def tls(tmp_path):
    """A server's TLS context, and the bundle that trusts it."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    bundle, key_file, pem = tmp_path / "ca.pem", tmp_path / "key.pem", serialization.Encoding.PEM
    bundle.write_bytes(certificate.public_bytes(pem))
    key_file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(bundle, key_file)
    return context, bundle


def test_a_private_certificate_is_trusted_only_through_ca_bundle(tls, monkeypatch):
    context, bundle = tls
    monkeypatch.setenv("SSL_CERT_FILE", str(bundle))
    with ModelServer(lambda _: "{}", tls=context) as server:
        failed = failed_call(at(server))
        assert (failed.failure, failed.unbilled) == (Failure.BAD_ENDPOINT, True)
        assert "ca_bundle" in str(failed)
        assert server.requests == []
        assert call(at(server, ca_bundle=bundle)).text == "{}"


def test_a_bundle_with_no_certificates_is_refused(tmp_path):
    bundle = tmp_path / "ca.pem"
    bundle.write_text("nothing")
    with pytest.raises(InputError, match="ca_bundle"):
        HttpClient(Endpoint("openai", "https://127.0.0.1", KEY, ca_bundle=bundle))


def test_ambient_proxies_are_ignored(monkeypatch):
    with ModelServer(lambda _: "proxy") as proxy, ModelServer(lambda _: "direct") as server:
        environ = {"no_proxy": "", "NO_PROXY": ""}
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            environ |= {name: proxy.url, name.upper(): proxy.url}
        for name, value in environ.items():
            monkeypatch.setenv(name, value)
        endpoint = resolve_endpoint("openai", base_url=server.url, api_key_env="", environ=environ)
        assert call(endpoint).text == "direct"


def test_ralphs_own_proxy_is_used():
    with ModelServer(lambda _: "proxy") as proxy, ModelServer(lambda _: "direct") as server:
        assert call(through(proxy, server)).text == "proxy"
    assert proxy.requests[0].path == f"{server.url}/v1/chat/completions"


def test_a_proxy_is_asked_for_a_tunnel_and_never_sees_the_key(tls):
    with ModelServer(lambda _: Raw(407)) as proxy, ModelServer(str, tls=tls[0]) as server:
        failed = failed_call(replace(through(proxy, server), api_key=KEY))
    assert (failed.failure, failed.unbilled) == (Failure.BAD_ENDPOINT, True)
    assert "hunter2" not in str(failed)
    assert proxy.requests[0].method == "CONNECT"
    assert KEY not in str(proxy.requests[0].headers)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_not_followed(status):
    with ModelServer(lambda _: "{}") as elsewhere:
        failed = failure_of(Raw(status, b"", {"location": f"{elsewhere.url}/v1/chat/completions"}))
    assert (failed.failure, failed.unbilled) == (Failure.BAD_ENDPOINT, True)
    assert elsewhere.requests == []


def test_a_dripping_body_meets_the_deadline_and_the_client_stays_usable():
    def drip():
        while True:
            yield b" "
            time.sleep(0.01)

    async def twice(client):
        with pytest.raises(CallFailed) as raised:
            await client.complete(replace(REQUEST, model="slow", timeout=0.2))
        assert (raised.value.failure, raised.value.unbilled) == (Failure.TIMEOUT, False)
        return await client.complete(REQUEST)

    with ModelServer(lambda sent: Raw(200, drip()) if sent.model == "slow" else "{}") as server:
        assert using(at(server), twice).text == "{}"


def test_an_endless_body_is_cut_off():
    assert reply_to(Raw(200, itertools.repeat(b" " * 65536))).defect is Defect.REPLY_TOO_LARGE
    assert failure_of(Raw(401, itertools.repeat(b" " * 65536))).failure is Failure.BAD_KEY


def test_a_compressed_body_is_neither_asked_for_nor_unpacked():
    packed = Raw(200, gzip.compress(json.dumps(chat()).encode()), {"content-encoding": "gzip"})
    with ModelServer(lambda _: packed) as server:
        failed = failed_call(at(server))
    assert server.requests[0].headers["accept-encoding"] == "identity"
    assert (failed.failure, failed.unbilled) == (Failure.BAD_ENDPOINT, False)


def test_a_failure_to_connect_costs_nothing():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        failed = failed_call(Endpoint("openai", f"http://127.0.0.1:{deaf.getsockname()[1]}", KEY))
    assert (failed.failure, failed.unbilled) == (Failure.CONNECTION_ERROR, True)


def test_a_request_lost_on_a_reused_connection_is_not_sent_again():
    async def twice(client):
        await client.complete(REQUEST)
        with pytest.raises(CallFailed) as raised:
            await client.complete(REQUEST)
        return raised.value

    answers = iter(["{}", HANG_UP])
    with ModelServer(lambda _: next(answers)) as server:
        failed = using(at(server), twice)
    assert (failed.failure, failed.unbilled) == (Failure.CONNECTION_ERROR, False)
    assert len(server.requests) == 2


def test_a_connection_closed_while_idle_is_no_failure():
    async def twice(client):
        await client.complete(REQUEST)
        server.drop_connections()
        await asyncio.sleep(0.02)
        return await client.complete(REQUEST)

    with ModelServer(lambda _: "{}") as server:
        assert using(at(server), twice).text == "{}"
    assert len({request.client_port for request in server.requests}) == 2


def test_calls_overlap_and_connections_are_reused(monkeypatch):
    patient = "ralph.adapters.providers.transport._LIMITS.keepalive_expiry"
    monkeypatch.setattr(patient, None)  # so that a slow machine cannot expire them
    together = threading.Barrier(64, timeout=15)

    def echo(request):
        together.wait()
        return request.model

    async def two_waves(client):
        names = [str(n) for n in range(64)]
        for _ in range(2):
            calls = [client.complete(replace(REQUEST, model=name)) for name in names]
            assert [reply.text for reply in await asyncio.gather(*calls)] == names

    with ModelServer(echo) as server:
        using(at(server), two_waves)
    assert len({request.client_port for request in server.requests}) == 64
