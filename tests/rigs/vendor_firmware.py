"""Stand-ins for MLPerf Tiny and ModusToolbox firmware, written from their protocols, behind a local socket.

with serving(mlperf, network) as url: ...      # network: input bytes -> a numpy row of outputs
"""

import contextlib
import math
import socket
import struct
import threading


class Uart:
    def __init__(self, connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.write, self._file = connection.sendall, connection.makefile("rb")

    def read(self, count):
        if len(data := self._file.read(count)) < count:
            raise EOFError
        return data

    def expect(self, word):
        if self.read(len(word) + 1) != word + b"\0":
            self.write(b"ERROR: unexpected marker\r\n")
            raise EOFError


@contextlib.contextmanager
def serving(firmware, *arguments, **options):
    def serve():
        with contextlib.suppress(EOFError, OSError), server.accept()[0] as connection:
            uart = Uart(connection)
            firmware(uart, *arguments, **options)
            while uart.read(1):
                pass

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"socket://127.0.0.1:{server.getsockname()[1]}"


def mlperf(uart, network, *, size, leftover=b"", has_timer=True):
    """`leftover` is half a command from an earlier host."""
    command, buffer, wanted = leftover, b"", 0
    while True:
        while (letter := uart.read(1)) != b"%":
            command += letter
        assert len(command) <= 80
        match command.decode().split():
            case ["name"]:
                lines = ["m-name-dut-[stand-in]"]
            case ["profile"]:
                lines = ["m-profile-[test]", "m-model-[kws01]"]
            case ["db", "load", count]:
                buffer, wanted, lines = b"", int(count), [f"m-[Expecting {count} bytes]"]
            case ["db", digits]:
                buffer += bytes.fromhex(digits)
                lines = ["m-load-done"] * (len(buffer) == wanted)
            case ["infer", "1", "0"] if len(buffer) < size:
                lines = [f"Input db has {len(buffer)} elemented, expected {size}", "m-results-[1.000,0.000]"]
            case ["infer", "1", "0"]:
                laps = [f"m-lap-us-{2**32 - 100}", "m-lap-us-400"] * has_timer
                lines = [*laps, "m-infer-done", f"m-results-[{','.join(f'{x:.3f}' for x in network(buffer))}]"]
            case _:
                lines = [f"e-[Unknown command: {command.decode()}]"]
        uart.write("".join(f"{line}\r\n" for line in [*lines, "m-ready"]).encode())
        command = b""


def modus_toolbox(
    uart,
    network,
    *,
    version,
    outputs,
    type_code,
    shape=(1, 49, 10, 1),
    zero_point=0,
    scale=0.0,
    engine=2,
    fraction_bits=0,
    recurrent_steps=0,
):
    """As ml-middleware 2.0.1 and 3.1.0 behave. Only version 2's own engine, number 1, has `recurrent_steps`."""
    uart.write(b"Waiting for the data stream to begin...\r\n")
    uart.expect(b"ML_START")
    uart.write(b"Model name: test\r\nML_READY\0")
    uart.expect(b"ML_MODEL_DATA_REQ")
    fields = [outputs, 9000, 50000, *([engine, recurrent_steps] if version == 2 else [shape[1]]), zero_point]
    uart.write(b"ML_MODEL_DATA\0" + struct.pack(f"<{len(fields)}if", *fields, scale))
    uart.expect(b"ML_DATASET_SENDREQ")
    uart.write(b"ML_READY\0")
    kind, count, size, *rest = (
        struct.unpack("<7i", uart.read(28)) if version == 2 else struct.unpack("<4i", uart.read(16))
    )
    width = {1: 4, 2: 1, 3: 2}[type_code]
    uart.write(f"\r\nReceived: num frames:{count} frame size:{size}\r\n".encode())
    # Version 2 checks the size and the widths. Version 3 checks the type alone, and reads what it is told to.
    if version == 2 and size != math.prod(shape):
        uart.write(f"ERROR: input size={size}, model input size={math.prod(shape)}\r\n".encode())
        return
    if rest[1:3] != [width, width] if version == 2 else kind != type_code:
        uart.write(b"ERROR: data type does not match the model\r\n")
        return
    slices = rest[0] if version == 3 and rest[0] > 0 else 1
    for _ in range(count):
        uart.write(b"ML_FRAME\0")
        result = network(uart.read(size * width // slices)).tobytes()
        uart.write(b"ML_RESULT\0" + result + struct.pack("<i", fraction_bits) * (version == 2 and type_code != 1))
    uart.write(
        b"PROFILE_INFO, MTB ML model profile, avg_cpu_cyc=1200.50   , peak_cpu_cyc=  1300, peak_cpu_frame=2, "
        b"cpu_freq_Mhz=150\r\n"
    )
    uart.expect(b"ML_COMPLETED")
    uart.write(b"ML_DONE\0")
