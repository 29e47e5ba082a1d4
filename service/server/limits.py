"""What the server takes from its clients. docs/limits.md lists these with every other limit."""

MAX_MESSAGE_BYTES = 16 * 2**20
MAX_UPLOAD_BYTES = 64_000_000
MAX_ARCHIVE_BYTES = 64_000_000_000
"""Of a zip to import, which waits on the disk."""
MAX_JSON_BYTES = 4_000_000
MAX_HELD_BYTES = 256_000_000
"""Of all uploads in memory, and again of all websocket messages."""
SMALL_BYTES = 128 * 2**10
"""A body or a message up to this size passes even then, so that live audio and the page go on."""
UPLOADS_AT_WORK = 2
"""Decoding needs far more memory than the upload itself, so the others wait."""

MAX_AUDIO_STREAMS = 500
AUDIO_STREAMS = "audio streams"
"""The name under which those of websockets and of Wyoming clients are counted together."""
MAX_DASHBOARDS = 100
MAX_CONNECTIONS = 800
"""pyserial waits with select(), which fails on a descriptor past 1023."""

MESSAGES_PER_SECOND = 5000
"""From one websocket. In pieces of 10 ms, that is fifty times the speed of live audio."""
PINGS_PER_SECOND = 1000
"""From one websocket, beyond one for each message. Pongs and tiny fragments cost as much, and count too."""
MAX_UNSENT_BYTES = 2**20
"""Of pongs to one websocket."""
STALL_SECONDS = 30.0
"""How long an unfinished request, or an answer that is not read, may stand still."""
