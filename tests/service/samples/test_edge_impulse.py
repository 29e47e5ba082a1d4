"""Edge Impulse's data acquisition format, written here as its specification and its firmware have it."""

import contextlib
import json

import cbor2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frontend_dsp import AudioError
from frontend_dsp.arrays import to_int16
from service.errors import DatasetError
from service.samples import edge_impulse
from service.samples.archive import zipped
from service.samples.importing import ImportOptions, import_samples
from service.samples.sample import Selection
from tests.rigs.command import kwscope
from tests.rigs.needs import reference
from tests.rigs.sample_audio import pcm_of, wav, word

PCM = to_int16(word())
AUDIO = {"name": "audio", "units": "wav"}


def message(values, sensors=(AUDIO,), interval_ms=0.0625):
    payload = {"device_name": "a1:b2", "device_type": "NANO", "interval_ms": interval_ms, "sensors": list(sensors)}
    protected = {"ver": "v1", "alg": "none", "iat": 1_700_000_000}
    return {"protected": protected, "signature": "0" * 64, "payload": payload | {"values": values}}


def with_appended(name, values):
    """The list of values has no stated length, and its one string is padded."""
    header = cbor2.dumps(message([])).removesuffix(b"\x80")
    return header + b"\x9f" + cbor2.dumps(f"Ref-BINARY-{name}  ") + b"\xff" + values.tobytes()


FILES = {
    "flat.json": json.dumps(message(PCM.tolist())).encode(),
    "marked.JSON": json.dumps(message(PCM.tolist()), indent=1).encode("utf-8-sig"),
    "powershell.json": json.dumps(message(PCM.tolist())).encode("utf-16"),
    "unmarked.json": json.dumps(message(PCM.tolist())).encode("utf-16-le"),
    "rows.json": json.dumps(message(PCM[:, None].tolist())).encode(),
    "fractions.json": json.dumps(message(word().tolist())).encode(),
    "forwarded.json": json.dumps(message(PCM.tolist(), [{"name": "mic", "units": "N/A"}])).encode(),
    "fused.cbor": cbor2.dumps(message([[9.8, int(n)] for n in PCM], [{"name": "accZ", "units": "m/s2"}, AUDIO])),
    "flat.cbor": cbor2.dumps(message(PCM.tolist())),
    "i16.cbor": with_appended("i16", PCM.astype("<i2")),
    "u16.cbor": with_appended("u16", (PCM.astype(int) + 32768).astype("<u2")),
    "f32.cbor": with_appended("f32", PCM.astype("<f4")),
}


@pytest.fixture
def run(store, model):
    return lambda files: import_samples(store, b"".join(zipped(files.items())), model, ImportOptions())


@pytest.mark.parametrize("name", FILES)
def test_a_sample_comes_with_its_very_audio_its_device_and_its_time(store, run, name):
    report = run({f"testing/stop.{name}": FILES[name], "settings.json": b"{}"})
    [sample] = store.find(Selection())
    assert (sample.label, sample.split, sample.device, sample.recorded) == ("stop", "testing", "NANO a1:b2", 1.7e9)
    assert (np.array_equal(pcm_of(store.root / sample.path), PCM), report.refused) == (True, [])


def test_the_rate_follows_from_the_interval(store, run):
    run({"yes.1.cbor": cbor2.dumps(message([5] * 44100, interval_ms=float(np.float32(1000 / 44100))))})
    assert store.find(Selection())[0].seconds == 1


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        (
            "a.json",
            json.dumps(message([[1, 2]], [{"name": "accX"}, {"name": "accY"}], 10)).encode(),
            "accX, accY at 100",
        ),
        ("a.json", FILES["flat.json"][:9000], "not a whole Edge Impulse sample"),
        ("a.cbor", FILES["flat.cbor"][:9000], "not a whole Edge Impulse sample"),
        ("a.cbor", FILES["i16.cbor"][:-1], "cut short"),
        ("a.cbor", cbor2.dumps(message([])), "no values"),
        ("a.cbor", cbor2.dumps(message([1 << 20])), "no 16-bit audio"),
        ("a.cbor", cbor2.dumps(message([1], interval_ms=0)), "not a whole Edge Impulse sample"),
    ],
    ids=["motion", "cut JSON", "cut CBOR", "cut in a value", "empty", "24 bits", "no rate"],
)
def test_what_is_no_whole_audio_is_refused_with_the_reason(run, name, content, why):
    with pytest.raises(DatasetError, match=why):
        run({f"yes/{name}": content})


def test_a_file_past_the_limit_is_not_parsed():
    with pytest.raises(AudioError, match="limit of 32 MB"):
        edge_impulse.read_acquisition(bytes(edge_impulse.MAX_BYTES + 1), ".cbor")


@given(st.integers(0, 200), st.binary(min_size=1, max_size=3), st.sampled_from([".json", ".cbor"]))
def test_a_damaged_sample_is_read_or_refused(at, damage, suffix):
    whole = message([1, -300, 2000])
    content = cbor2.dumps(whole) if suffix == ".cbor" else json.dumps(whole).encode()
    at = len(content) - at
    with contextlib.suppress(AudioError):
        found = edge_impulse.read_acquisition(content[:at] + damage + content[at + len(damage) :], suffix)
        assert found.audio.ndim == 1 and np.abs(found.audio).max() <= 1


@pytest.mark.parametrize("by_line", [False, True])
def test_every_kind_of_entry_in_info_labels(store, run, by_line):
    stretch = {"startIndex": 0, "endIndex": 15999, "label": "hola"}
    entries = [
        {"path": "./a.wav", "category": "validation", "label": {"type": "label", "label": "testing"}},
        {"path": "b.wav", "category": "testing", "label": {"type": "multi-label", "labels": [stretch]}},
        {"path": "c.wav", "category": "split", "label": {"type": "keyvalue-labels", "labels": {"room": "big"}}},
    ]
    lines = ['{"__ndjson":true,"version":1}', *(json.dumps({"__key": "files", "__item": entry}) for entry in entries)]
    text = "\r\n".join(lines) if by_line else json.dumps({"version": 1, "files": entries})
    report = run({f"{name}.wav": wav(word(n)) for n, name in enumerate("abc")} | {"info.labels": text.encode()})
    found = sorted((sample.label, sample.split) for sample in store.find(Selection()))
    assert (found, "no label" in report.refused[0]) == ([("hola", "testing"), ("testing", "validation")], True)


def test_an_export_of_real_speech(store):
    kwscope("samples", "import", reference("cases/edge-impulse-json-export/export"), "--data", store.root)
    found = sorted((sample.label, sample.split, sample.heard) for sample in store.find(Selection()))
    assert found == [("right", "testing", "right"), ("stop", "training", "stop")]
