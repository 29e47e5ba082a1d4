import re
import ssl

import httpx
import pytest
import trustme
from websockets.exceptions import ConnectionClosedError, InvalidStatus

from service.server.hosting import open_endpoint
from service.server.limits import MAX_MESSAGE_BYTES
from tests.rigs.command import kwscope
from tests.rigs.server import messages, serve


@pytest.fixture(scope="module")
def server():
    with serve("--source", "none") as running:
        yield running


@pytest.mark.parametrize("origin", ["https://other.example", "http://127.0.0.1:1", "null"])
def test_another_site_is_refused(server, origin):
    assert server.http.put("/api/source", json={"source": "demo"}, headers={"Origin": origin}).status_code == 403
    for path in ("/ws/events", "/ws/audio?rate=16000"):
        with pytest.raises(InvalidStatus, match="403"), server.socket(path, origin=origin):
            pass


@pytest.mark.parametrize("host", ["other.example", "127.0.0.1.other.example", "localhost.other.example:80", ""])
def test_a_rebound_name_is_refused(server, host):
    assert server.http.get("/api/status", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 403


@pytest.mark.parametrize("host", ["localhost:9", "127.0.0.1", "[::1]:8765"])
def test_its_own_page_and_scripts_are_served(server, host):
    assert server.http.get("/api/status", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200
    assert server.http.get("/api/status", headers={"Host": host}).status_code == 200


def test_the_api_docs_need_no_internet(server):
    links = re.findall(r'(?:src|href)="([^"]+)"', server.http.get("/docs").text)
    assert len(links) >= 2
    assert all(link.startswith("/") and server.http.get(link).status_code == 200 for link in links)
    assert {"/api/status", "/api/samples"} <= server.http.get("/openapi.json").json()["paths"].keys()


@pytest.mark.slow
def test_any_other_address_needs_the_printed_token():
    with serve("--source", "none", "--host", "0.0.0.0") as server:
        token = server.address.split("?token=")[1]
        for path in ("/", "/api/status", "/docs", "/api/status?token=wrong", "/api/status?token=é"):
            assert server.http.get(path).status_code == 401
        with pytest.raises(InvalidStatus, match="403"), server.socket("/ws/events"):
            pass
        with server.socket(f"/ws/events?token={token}") as events:
            assert next(messages(events, "status"))["ready"]
        as_script = {"Authorization": f"Bearer {token}", "Host": "laptop.local"}
        assert server.http.get("/api/status", headers=as_script).status_code == 200
        assert "HttpOnly" in server.http.get(server.address).headers["set-cookie"]
        assert server.http.get("/api/status").status_code == 200
        assert server.http.get("/api/status", headers={"Origin": "http://other.example"}).status_code == 403


@pytest.mark.slow
def test_tls(tmp_path):
    authority, trusting = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trusting)
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")
    assert "--tls-key" in kwscope("serve", "--tls-cert", tmp_path / "cert.pem", status=2).stderr
    with serve("--source", "none", "--tls-cert", tmp_path / "cert.pem", "--tls-key", tmp_path / "key.pem") as server:
        assert server.url.startswith("https://")
        assert httpx.get(server.url + "/api/status", verify=trusting, trust_env=False).status_code == 200
        with server.socket("/ws/events", ssl=trusting) as events:
            assert next(messages(events, "status"))["ready"]
        with server.socket("/ws/audio?rate=48000&channels=64", ssl=trusting) as audio:
            for piece in [bytes(MAX_MESSAGE_BYTES), *[bytes(128)] * 3000, '{"type": "end"}']:
                audio.send(piece)
            assert list(audio) == []
            assert audio.close_code == 1000
        with (
            server.socket("/ws/audio?rate=16000", ssl=trusting) as audio,
            pytest.raises(ConnectionClosedError, match="1009"),
        ):
            audio.send(bytes(MAX_MESSAGE_BYTES + 1))
            audio.recv(30)


def test_the_printed_address_is_one_that_the_guard_admits():
    endpoint = open_endpoint("127.1", 0, None, None, None)
    with endpoint.listener:
        assert endpoint.url.startswith("http://127.0.0.1:")
