import ipaddress
import re
import socket
import ssl
import stat
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
import trustme
from cryptography import x509
from hypothesis import given
from hypothesis import strategies as st
from websockets.sync.client import connect

from service.server.phone import opening
from service.server.phone.addresses import by_promise
from service.server.phone.certificate import keep_certificate
from tests.rigs.command import kwscope
from tests.rigs.ctrl_c import press_ctrl_c
from tests.rigs.needs import posix_only
from tests.rigs.phone import own_address, scan, serve_phone
from tests.rigs.server import messages, serve, wait_until

slow = pytest.mark.slow
HOME = "192.168.1.20"


def trusting(authority):
    context = ssl.create_default_context(cadata=authority)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    return context


def get(url, context, **options):
    return httpx.get(url, verify=context, trust_env=False, timeout=30, **options)


def rest_of_output(server):
    wait_until(lambda: "Ctrl-C stops it" in server.stderr())
    press_ctrl_c(server.process)
    output = server.process.stdout.read().encode(server.process.stdout.encoding).decode()
    assert server.process.wait(30) == 0
    return output


@slow
def test_a_phone_that_trusts_the_certificate_gets_in_with_the_token_only():
    with serve_phone() as server:
        place, key = urlsplit(server.phone_url).netloc, {"token": server.token}
        assert place.startswith(f"{own_address()}:")
        assert server.url.startswith("http://127.0.0.1:")
        context = trusting(server.http.get("/api/phone/certificate", params=key).raise_for_status().content)
        page = get(server.phone_url, context)
        assert (page.status_code, "Secure" in page.headers["set-cookie"]) == (200, True)
        with connect(f"wss://{place}/ws/events?token={server.token}", ssl=context, proxy=None) as events:
            assert server.token not in str(next(messages(events, "status")))
        for base in (server.url, f"https://{place}"):
            assert get(f"{base}/api/phone", context, params=key).json()["url"] == server.phone_url
            for route in ("/api/phone", "/api/phone/certificate", "/api/status"):
                assert get(base + route, context).status_code == 401
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            get(server.phone_url, ssl.create_default_context())


@slow
def test_the_terminals_code_holds_the_address_on_any_theme():
    with serve_phone("--token", "my-own-token", env={"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "30"}) as server:
        drawn = rest_of_output(server).splitlines()
    assert server.phone_url.endswith("/?token=my-own-token#microphone")
    rows = [re.fullmatch(r"\x1b\[97;40m(.*)\x1b\[0m", line)[1] for line in drawn]
    lit = [[letter in blocks for letter in row] for row in rows for blocks in ("█▀", "█▄")]
    assert scan(np.kron(lit, np.full((4, 4), 255))) == server.phone_url


@slow
def test_a_console_without_blocks_is_sent_to_the_page():
    with serve_phone(env={"PYTHONIOENCODING": "cp1252"}) as server:
        assert rest_of_output(server) == ""
        assert "click Phone on the dashboard" in server.stderr()


@slow
def test_a_certificate_of_ones_own_is_used_and_none_is_made(tmp_path):
    authority = trustme.CA()
    authority.issue_cert(own_address()).private_key_and_cert_chain_pem.write_to_path(tmp_path / "own.pem")
    with serve_phone("--tls-cert", tmp_path / "own.pem", "--host", own_address()) as server:
        assert get(server.phone_url, trusting(authority.cert_pem.bytes().decode())).status_code == 200
        assert server.http.get("/api/phone/certificate", params={"token": server.token}).status_code == 404
        assert not (server.data / "phone.pem").exists()


@slow
def test_on_every_address_one_certificate_serves_the_phone_and_the_computer():
    with serve_phone("--host", "0.0.0.0") as server:
        context = trusting(keep_certificate(server.data / "phone.pem", own_address()))
        assert server.address.startswith("https://127.0.0.1:")
        assert [get(url, context).status_code for url in (server.address, server.phone_url)] == [200, 200]


@slow
def test_without_the_flag_there_is_no_code():
    with serve("--source", "none") as server:
        assert server.http.get("/api/phone").json()["url"] is None
        assert "--phone" in server.http.get("/api/phone/certificate").json()["detail"]


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ([], "no IPv4 address on a network.*hotspot"),
        (["--host", "localhost"], "a phone cannot reach localhost.*leave --host out"),
        (["--token", "short"], "8 to 200"),
        (["--tls-key", "key.pem"], "needs --tls-cert"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(flags, reason, tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "network_addresses", list)
    assert re.search(reason, kwscope("serve", "--phone", "--port", 0, "--data", tmp_path, *flags, status=2).stderr)
    assert list(tmp_path.iterdir()) == []


def test_both_endpoints_take_the_port_and_the_other_addresses_are_offered(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "network_addresses", lambda: [own_address(), HOME])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    access = opening.open_for_phone(None, port, None, None, None, tmp_path)
    with access.endpoints[0].listener as local, access.endpoints[1].listener as remote:
        assert [local.getsockname(), remote.getsockname()] == [("127.0.0.1", port), (own_address(), port)]
    assert access.invitation.other_addresses == [HOME]


def test_a_real_private_network_comes_first():
    interfaces = [
        *[("lo", "127.0.0.1"), ("docker0", "172.17.0.1"), ("vEthernet (WSL)", "172.20.0.1"), ("utun3", "100.64.0.7")],
        *[("Ethernet", "169.254.3.4"), ("en5", "131.1.2.3"), ("Wi-Fi", HOME)],
    ]
    assert by_promise(interfaces) == [HOME, "131.1.2.3", "172.17.0.1", "172.20.0.1", "100.64.0.7"]


@pytest.mark.parametrize(
    ("host", "name"),
    [(HOME, ipaddress.ip_address(HOME)), ("fd00::7", ipaddress.ip_address("fd00::7")), ("desk.local", "desk.local")],
)
def test_the_certificate_meets_apples_rules_and_its_key_can_sign_no_other(host, name, tmp_path):
    keep_certificate(path := tmp_path / "new" / "phone.pem", host)
    own, authority = x509.load_pem_x509_certificates(path.read_bytes())
    extension = {type(found.value): found.value for found in own.extensions}
    assert name in [found.value for found in extension[x509.SubjectAlternativeName]]
    assert list(extension[x509.ExtendedKeyUsage]) == [x509.ExtendedKeyUsageOID.SERVER_AUTH]
    assert own.not_valid_after_utc - own.not_valid_before_utc <= timedelta(days=825)
    assert own.signature_hash_algorithm.name == "sha256"
    assert not extension[x509.BasicConstraints].ca
    assert own.public_key() != authority.public_key()
    assert path.read_text().count("BEGIN PRIVATE KEY") == 1


@pytest.mark.parametrize(
    ("host", "days", "is_kept"),
    [
        (HOME, 0, True),
        (HOME, 350, True),
        (HOME, 360, False),
        (HOME, 900, False),
        (HOME, -3, False),
        ("10.0.0.2", 0, False),
    ],
)
def test_it_is_kept_while_it_is_good(host, days, is_kept, tmp_path):
    first = keep_certificate(path := tmp_path / "phone.pem", HOME)
    assert (keep_certificate(path, host, datetime.now(UTC) + timedelta(days)) == first) == is_kept


@given(st.integers(0, 1500), st.sampled_from([b"A", b"q", b"\xff", b"\n", b"", None]))
def test_a_damaged_file_is_made_anew(tmp_path, place, damage):
    keep_certificate(path := tmp_path / "phone.pem", HOME)
    whole = path.read_bytes()
    path.write_bytes(whole[:place] + (b"" if damage is None else damage + whole[place + 1 :]))
    authority = keep_certificate(path, HOME)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(path)
    assert authority in [
        ssl.PEM_cert_to_DER_cert(pem) for pem in re.findall(r"(?s)-+BEGIN CERT.*?END CERTIFICATE-+", path.read_text())
    ]


@posix_only("permissions")
def test_only_the_user_may_read_the_key(tmp_path):
    path = tmp_path / "phone.pem"
    for host in (HOME, HOME, "10.0.0.2"):
        keep_certificate(path, host)
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        path.chmod(0o644)
