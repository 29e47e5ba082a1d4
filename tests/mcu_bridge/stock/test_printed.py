import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcu_bridge import ConsoleLine, StockFirmware, StockReader, Verdict
from tests.rigs.signals import split
from tests.rigs.stock import LOGS, PREFIXES, gap9_loop

SIZES = st.lists(st.integers(1, 300), min_size=1, max_size=5)


def read(data, sizes=(10**9,), firmware=None):
    reader = StockReader(firmware)
    events = [event for piece in split(data, sizes) for event in reader.feed(piece, 0)] + reader.flush()
    return reader, [event for event in events if isinstance(event, Verdict)], events


def winner(verdict):
    return verdict.label or verdict.labels[verdict.scores.index(max(verdict.scores))]


@pytest.mark.parametrize("name", LOGS)
@given(SIZES, st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.booleans())
def test_every_log_reads_the_same_however_it_is_saved_and_split(name, sizes, ending, encoding, is_stated):
    log = LOGS[name]
    data = log.text.rstrip("\n").replace("\n", ending).encode(encoding)
    reader, verdicts, _ = read(data, sizes, log.firmware if is_stated else None)
    assert reader.firmware == log.firmware
    assert list(map(winner, verdicts)) == log.printed


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("wrap", PREFIXES.values(), ids=PREFIXES)
def test_colours_and_a_monitors_timestamps_change_nothing(name, wrap):
    text = "\n".join(map(wrap.format, LOGS[name].text.splitlines()))
    assert list(map(winner, read(text.encode())[1])) == LOGS[name].printed


def test_numbers_become_shares_and_seconds():
    assert read(b"Heard yes (204) @4056ms\n")[1] == [Verdict("yes", 0.8, time=4.056, is_event=True)]
    assert read(b"Recognized: go\twith confidence: 24576\n")[1] == [Verdict("go", 0.75)]
    block = b"Timing: DSP 9 ms, inference 750 us, anomaly 0 ms\nPredictions:\n  hey you: 0.25\n  noise: 0.75\n"
    assert read(block)[1] == [Verdict(labels=("hey you", "noise"), scores=(0.25, 0.75), inference_ms=0.75)]
    (verdict,) = read(gap9_loop("up").encode())[1]
    assert verdict.score == verdict.scores[4] == pytest.approx(0.97, abs=0.03)


def test_espressifs_scores_are_shares_already():
    assert read(b"Detected     yes, score: 0.95\r\n")[1] == [Verdict("yes", 0.95)]
    assert read(b"Heard no (1.0000) @900ms\r\n")[1] == [Verdict("no", 1.0, time=0.9, is_event=True)]
    assert read(b"Heard no (1) @900ms\r\n")[1][0].score == 1 / 255


def test_a_bare_word_from_other_firmware_is_only_text():
    log = LOGS["edge impulse"]
    reader, verdicts, _ = read((log.text + "on\nDetected: something\n").encode())
    assert (reader.firmware, list(map(winner, verdicts))) == (log.firmware, log.printed)


@pytest.mark.parametrize("line", ["Softmax", "yes please", "LED on", "Detected: W25Q64", "Flash Detected: none"])
def test_chatter_is_no_word(line):
    assert read(line.encode())[1] == []


def test_scores_with_a_lost_line_are_not_shown_under_the_wrong_labels():
    lines = gap9_loop("go").splitlines(keepends=True)
    assert read("".join(lines[:4] + lines[5:]).encode())[1] == [Verdict("go")]


@pytest.mark.parametrize(
    "cut", ["The uttered keyword was: ye", "Heard yes (20", "d[0] = 1\nd[1] = 2\n", "  yes: 0.99\n"]
)
def test_fragments_are_nothing(cut):
    reader, verdicts, _ = read(cut.encode())
    assert (reader.firmware, verdicts) == (None, [])


def test_a_pause_ends_a_block():
    reader = StockReader()
    assert all(isinstance(event, ConsoleLine) for event in reader.feed(b"Predictions:\n  a: 0.1\n  b: 0.9\n", 1))
    assert reader.feed(b"", 1.1) == []
    assert list(map(winner, reader.feed(b"", 2))) == ["b"]


def test_only_a_stated_edge_impulse_board_is_told_to_start():
    def sent(reader):
        return b"".join(reader.data_to_send(tick / 20) for tick in range(100))

    assert sent(StockReader(StockFirmware.EDGE_IMPULSE)) == b"b\rAT+RUNIMPULSECONT\r"
    assert sent(StockReader()) == b""


LINES = [line.encode() + b"\n" for log in LOGS.values() for line in log.text.splitlines()]
ODD = [b"d[0] = 1e999\n", b"d[1] = -1e300\n", b"d[0] = 3e38\n", b"Heard x (999) @1ms\n", b"  a: 7\n", b"9" * 20_000]


@given(st.lists(st.one_of(st.sampled_from(LINES), st.sampled_from(ODD), st.binary(max_size=30)), max_size=80), SIZES)
def test_any_mixture_gives_only_sound_verdicts_and_clean_text(pieces, sizes):
    _, verdicts, events = read(b"".join(pieces), sizes)
    for verdict in verdicts:
        assert all(0 <= score <= 1 for score in (*verdict.scores, verdict.score or 0))
        assert len(verdict.labels) in (0, len(verdict.scores))
    assert not any("\x1b" in event.text for event in events if isinstance(event, ConsoleLine))
