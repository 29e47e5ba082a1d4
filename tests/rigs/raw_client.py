"""A client below the level of any library, so that it can stall, flood, or leave in the middle of a message."""

import socket
import struct

BINARY, PING, PONG, TEXT = 0x82, 0x89, 0x8A, 0x81
UNFINISHED, CONTINUED = 0x02, 0x00
"""The first fragment of a binary message, and one that is neither first nor last."""


def raw_connection(server, data=b"", *, receive_buffer=None):
    client = socket.socket()
    client.settimeout(30)
    if receive_buffer:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
    client.connect(("127.0.0.1", server.port))
    client.sendall(data)
    return client


def handshake(path):
    return (
        f"GET {path} HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
    ).encode()


def raw_websocket(server, path, **options):
    client = raw_connection(server, handshake(path), **options)
    assert b" 101 " in read_until(client, b"\r\n\r\n")
    return client


def request_head(path, length, method="POST"):
    return f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


def frame_head(length, kind=BINARY):
    """With a mask of zeros, so that the payload follows as it is."""
    if length < 126:
        return struct.pack("!BB4x", kind, 0x80 | length)
    return struct.pack("!BBH4x", kind, 0xFE, length) if length < 1 << 16 else struct.pack("!BBQ4x", kind, 0xFF, length)


def read_until(client, wanted):
    received = b""
    while wanted not in received:
        received += (piece := client.recv(4096))
        assert piece, received
    return received


def cut(client):
    """Leave with a reset, as when a process is killed with data unread."""
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()
