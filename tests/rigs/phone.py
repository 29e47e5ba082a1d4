"""`serve --phone`, on this computer's own address, and a phone's camera."""

import contextlib
import re

import numpy as np
import pytest
import zxingcpp

from service.server.phone.addresses import network_addresses
from tests.rigs.server import serve


def own_address():
    return next(iter(network_addresses()), None) or pytest.skip("this computer is in no network")


@contextlib.contextmanager
def serve_phone(*arguments, env=None):
    own_address()
    with serve("--source", "none", "--phone", *arguments, env={"PYTHONIOENCODING": "utf-8", **(env or {})}) as server:
        server.phone_url = re.search(r"https://\S+", server.process.stdout.readline())[0]
        server.token = server.address.split("token=")[1]
        yield server


def scan(brightness):
    """The text of the one code in a picture. Its negative does not count."""
    [code] = zxingcpp.read_barcodes(np.ascontiguousarray(brightness, np.uint8), try_invert=False)
    return code.text
