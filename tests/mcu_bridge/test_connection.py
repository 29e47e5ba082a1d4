"""Through pyserial, with threads and real time."""

import dataclasses
import socket
import threading
import time

import numpy as np
import pytest

import mcu_bridge
from frontend_dsp import FrontEnd, KwscopeError
from mcu_bridge import (
    BoardSilent,
    Connection,
    HeardAudio,
    LinkTooSlow,
    OtherFirmware,
    Output,
    PortBusy,
    PortLost,
    PortMissing,
    PortSettings,
    StockReader,
    WrongBaud,
    discover,
)
from mcu_bridge.protocol import Decoder, Frame, Hello
from mcu_bridge.protocol.framing import pack_frame
from tests.rigs.board import CONFIG, RATE, pty, toy_board, toy_scores
from tests.rigs.server import wait_until
from tests.rigs.signals import bursts

AUDIO = bursts(RATE)


def test_public_names():
    assert " ".join(mcu_bridge.__all__) == (
        "BoardError BoardSilent Connection ConsoleLine Echo Faults Feeding HeardAudio Hello LinkEvent LinkTooSlow "
        "Listening Mode NoAnswer OtherFirmware Output PortBusy PortDenied PortError PortInfo PortLost PortMissing "
        "PortSettings Refused Results Spotted StateChange StockFirmware StockReader StreamFailed Verdict VirtualBoard "
        "VirtualFirmware VirtualNetwork Window WrongBaud discover list_ports"
    )
    assert all(hasattr(mcu_bridge, name) for name in mcu_bridge.__all__)


def check_requests(connection):
    features = connection.run_clip(AUDIO).tensors[Output.FEATURES]
    np.testing.assert_allclose(features, FrontEnd(CONFIG).clip(AUDIO), atol=1e-4)
    np.testing.assert_array_equal(connection.run_tensor(features).probabilities, toy_scores(features))
    assert len(connection.record(1000)) == 1000
    assert connection.echo(bytes(range(200)), reply_bytes=300, count=30).intact == 30


def test_requests_to_the_virtual_board():
    with Connection(toy_board().port_settings()) as connection:
        check_requests(connection)
        assert connection.console == ["Virtual board: a simulation, not a device"]


def test_requests_over_a_pty_after_boot_noise():
    with pty() as far_end, Connection(PortSettings(far_end.port)) as connection:
        far_end.write(b"\xff\xfe\x80 rubbish\x00\x1b[32mROM boot loader v1.2\x1b[0m\r\n")
        far_end.attach(toy_board())
        check_requests(connection)
        assert "ROM boot loader v1.2" in connection.console


def test_requests_over_a_pyserial_url():
    def serve(listener):
        board, (client, _) = toy_board(), listener.accept()
        client.settimeout(0.005)
        with client:
            while True:
                try:
                    if not (data := client.recv(65536)):
                        return
                except TimeoutError:
                    data = b""
                except ConnectionError:
                    return
                client.sendall(board.exchange(data, time.monotonic()))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        with Connection(PortSettings(f"socket://127.0.0.1:{listener.getsockname()[1]}")) as connection:
            check_requests(connection)


def test_after_a_replug_the_stream_goes_on_past_a_gap():
    board, events = toy_board(microphone=AUDIO), []
    with Connection(board.port_settings(), on_event=events.append) as connection:
        stream = connection.listen()
        wait_until(lambda: isinstance(events[-1], HeardAudio))
        board.unplug()
        wait_until(lambda: connection.state.state == "reconnecting")
        with pytest.raises(PortLost, match="unplugged"):
            connection.wait_for_hello(0)
        board.plug_in()
        wait_until(lambda: stream.lost_samples > RATE / 10)
        assert connection.counters.reconnections == 1
    assert board.open_port is None


def test_a_slow_link_refuses_live_audio_with_the_number_and_what_fits():
    with Connection(toy_board(baud=115_200).port_settings()) as connection:
        with pytest.raises(LinkTooSlow, match=r"320,000 baud.* 115,200.* 460800.*scores and features.*clip by clip"):
            connection.listen()
        connection.listen(Output.SCORES | Output.FEATURES)


def test_a_silent_port():
    with pty() as far_end, Connection(PortSettings(far_end.port)) as connection:
        with pytest.raises(BoardSilent, match="silent at 921600 baud"):
            connection.wait_for_hello(0.3)
        with pytest.raises(PortBusy, match="another program has it open"):
            Connection(PortSettings(far_end.port))


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (lambda heard: b"temperature 21.5 C\r\n", "prints text but does not answer"),
        (lambda heard: heard, "only echoes"),
        (lambda heard: pack_frame(Hello.TYPE, 0, b"\x09" + bytes(80)), "speaks version 9"),
    ],
)
def test_other_firmware(reply, words):
    with pty() as far_end, Connection(PortSettings(far_end.port)) as connection:
        far_end.keep(lambda: far_end.write(reply(far_end.read(0.05))))
        wait_until(lambda: connection.counters.bytes_received > 20)
        with pytest.raises(OtherFirmware, match=words):
            connection.wait_for_hello(0.1)


@pytest.mark.slow
@pytest.mark.parametrize("board_baud", [115_200, 2_000_000])
def test_a_wrong_baud_rate_is_named_and_the_right_one_found(board_baud):
    board = toy_board(baud=board_baud)
    with Connection(board.port_settings(921_600)) as connection:
        wait_until(lambda: connection.counters.bytes_received > 200)
        with pytest.raises(WrongBaud, match="--baud auto"):
            connection.wait_for_hello(0.1)
    found = discover(board.port_settings(921_600), addresses=["virtual"], bauds=[board_baud // 2, board_baud])
    assert found.baud == board_baud


@pytest.mark.slow
def test_the_port_with_a_board_is_found_among_others(tmp_path):
    with pty() as silent, pty() as chatty, pty() as right:
        chatty.keep(lambda: chatty.write(chatty.read(0.05) and b"just some other device\n"))
        right.attach(toy_board())
        addresses = [str(tmp_path / "gone"), silent.port, chatty.port, right.port]
        assert discover(PortSettings(""), addresses=addresses, bauds=[921_600]).address == right.port
        with pytest.raises(BoardSilent, match=r"no board answered.*does not exist"):
            discover(PortSettings(""), addresses=addresses[:2], bauds=[921_600])
    with pytest.raises(PortMissing, match="no USB serial port"):
        discover(PortSettings(""), addresses=[])


def test_a_board_that_dies_in_a_request_is_quoted():
    board = toy_board()
    with pty() as far_end, Connection(PortSettings(far_end.port)) as connection:
        far_end.write(board.firmware.take_output() + b"hard fault at 0x1c008a40\n")
        connection.wait_for_hello()
        wait_until(lambda: len(connection.console) == 2)
        connection.timeout = 0.3
        with pytest.raises(BoardSilent, match=r"did not finish its CLIP job.*hard fault at 0x1c008a40"):
            connection.run_clip(AUDIO)


def test_dtr_and_rts_are_set_before_the_port_opens():
    board, seen = toy_board(), []
    settings = board.port_settings()

    def make_serial():
        port = settings.make_serial()
        really_open = port.open
        port.open = lambda: (seen.append((port.dtr, port.rts, port.exclusive)), really_open())
        return port

    Connection(dataclasses.replace(settings, dtr=False, make_serial=make_serial)).close()
    assert seen == [(False, True, True)]


def test_the_trace_replays_the_wire_and_spares_other_files(tmp_path):
    path = tmp_path / "wire.log"
    with Connection(toy_board().port_settings(), trace=path) as connection:
        hello = connection.wait_for_hello()
    rows = [line.split() for line in path.read_text().splitlines()[1:]]
    assert {row[1] for row in rows} == {"<", ">", "!"}
    assert sorted(times := [float(row[0]) for row in rows]) == times
    events = Decoder().feed(b"".join(bytes.fromhex(row[2]) for row in rows if row[1] == "<"))
    assert hello in [event.message for event in events if isinstance(event, Frame)]

    path.write_text("my notes")
    with pytest.raises(KwscopeError, match="is not a wire trace"):
        Connection(toy_board().port_settings(), trace=path)
    assert path.read_text() == "my notes"


def test_firmware_that_prints_results_and_has_the_link_too_is_used_through_the_link():
    board = toy_board()
    board.firmware.take_output()
    with pty() as far_end, Connection(PortSettings(far_end.port), stock=StockReader()) as connection:
        far_end.write(b"The uttered keyword was: yes (2).\n")
        wait_until(lambda: connection.stock.firmware)
        far_end.read(0)  # The greetings so far are lost.
        far_end.attach(board)
        wait_until(lambda: connection.hello)
        assert connection.stock.firmware is None
