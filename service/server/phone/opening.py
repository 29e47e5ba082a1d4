"""The endpoints of `serve --phone`."""

import dataclasses
import ipaddress
from pathlib import Path
from urllib.parse import urlsplit

import segno

from frontend_dsp import KwscopeError
from service.server import hosting
from service.server.phone.addresses import network_addresses
from service.server.phone.certificate import FILE_NAME, keep_certificate
from service.server.phone.routes import Invitation

_EVERY_ADDRESS = "0.0.0.0"


@dataclasses.dataclass(frozen=True)
class PhoneAccess:
    endpoints: list[hosting.Endpoint]
    """The first is for this computer's own browser."""
    invitation: Invitation
    code: segno.QRCode


def open_for_phone(
    host: str | None, port: int, token: str | None, certificate: Path | None, key: Path | None, data_folder: Path
) -> PhoneAccess:
    """HTTPS on the network, and beside it HTTP on loopback, so that this computer's browser gives no warning."""
    hosting.check_access(token, certificate, key)
    address, others = _choose_address(host)
    listener = hosting.bind(host or address, port)
    try:
        bound = ipaddress.ip_address(listener.getsockname()[0])
        if bound.is_loopback or (bound.is_unspecified and host != _EVERY_ADDRESS):
            raise KwscopeError(
                f"a phone cannot reach {address}; leave --host out, or give this computer's address on the network"
            )
        authority = None
        if certificate is None:
            authority = keep_certificate(certificate := data_folder / FILE_NAME, address)
        secure = hosting.endpoint_on(listener, host or address, token, certificate, key)
        endpoints = [secure]
        if not bound.is_unspecified:
            endpoints.insert(0, hosting.open_endpoint("127.0.0.1", port, secure.token, None, None))
    except KwscopeError:
        listener.close()
        raise
    place = f"{hosting.in_url(address)}:{listener.getsockname()[1]}"
    url = urlsplit(secure.url)._replace(netloc=place, fragment="microphone").geturl()
    code = segno.make_qr(url)
    picture = code.svg_data_uri(light="white", omitsize=True)
    return PhoneAccess(endpoints, Invitation(url, picture, others, authority), code)


def _choose_address(host: str | None) -> tuple[str, list[str]]:
    """With the others that might have been meant."""
    if host and host != _EVERY_ADDRESS:
        return host, []
    if not (found := network_addresses()):
        raise KwscopeError(
            "this computer has no IPv4 address on a network, so a phone cannot reach it; join the phone's Wi-Fi or "
            "its hotspot, or name an address with --host"
        )
    return found[0], found[1:]
