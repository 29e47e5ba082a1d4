"""This computer's addresses on its networks. The system is asked, and nothing is sent."""

import ipaddress
import re
import socket
from collections.abc import Iterable

import psutil

# Those of containers, virtual machines and VPNs, on Linux, macOS and Windows.
_VIRTUAL = re.compile(
    r"^(br-|bridge|cni|docker|lx[cd]|podman|ppp|tap|u?tun|veth|virbr|wg|zt)"
    r"|tailscale|vbox|virtualbox|vmnet|vpn|wireguard|zerotier",
    re.IGNORECASE,
)


def network_addresses() -> list[str]:
    """The one that a phone is likeliest to reach comes first."""
    running = {name for name, state in psutil.net_if_stats().items() if state.isup}
    return by_promise(
        (name, found.address)
        for name, addresses in psutil.net_if_addrs().items()
        for found in addresses
        if name in running and found.family == socket.AF_INET
    )


def by_promise(interfaces: Iterable[tuple[str, str]]) -> list[str]:
    """Of (name, address) pairs. A link-local address is what a system gives itself when it finds no network."""
    found = [(name, ipaddress.ip_address(address)) for name, address in interfaces]
    usable = [(name, address) for name, address in found if not (address.is_loopback or address.is_link_local)]
    usable.sort(key=lambda pair: (bool(_VIRTUAL.search(pair[0])), not pair[1].is_private))
    return list(dict.fromkeys(str(address) for _, address in usable))
