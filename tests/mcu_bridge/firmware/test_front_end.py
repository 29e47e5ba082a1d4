"""The example's MFCC against the host's, for every preset."""

import numpy as np
import pytest

from frontend_dsp import PRESETS, KwscopeError
from mcu_bridge import protocol as wire
from mcu_bridge.protocol import Mode, Output
from service.firmware.headers import check_front_end
from tests.rigs import firmware
from tests.rigs.firmware_models import small_model
from tests.rigs.signals import bursts, snr_db
from tests.rigs.wire_client import STAGES, connected, native_client, only, scores_by_position

pytestmark = pytest.mark.slow

SIZES = {"frame_size": 400, "frame_step": 160, "n_fft": 512, "n_mels": 20, "n_dct": 20, "n_mfcc": 8}
COMPUTED_IN_C = [name for name, preset in PRESETS.items() if preset.since == 1] + ["sonopy", "speechpy"]
FRONT_ENDS = {preset: {"preset": preset, **SIZES} for preset in COMPUTED_IN_C} | {
    "fft of 2 x 3 x 7 x 11": {"preset": "torchaudio", **SIZES, "n_fft": 462, "preemphasis": 0.9},
    "odd fft": {"preset": "torchaudio", **SIZES, "n_fft": 441},
    "log-mel": {"preset": "mlperf_tiny", **SIZES, "n_dct": 0, "n_mfcc": 20, "peak_normalize": "abs", "log": "log2"},
    "truncated": {"preset": "kaldi", **SIZES, "n_fft": 256, "truncate_frames": True, "peak_normalize": "max"},
    "no log": {"preset": "tensorflow", **SIZES, "log": "none", "window_size": 301, "dct_type": 3},
}


@pytest.mark.parametrize("name", FRONT_ENDS)
def test_stages_and_live_windows_match_the_host(name, tmp_path):
    model = small_model(front_end=FRONT_ENDS[name], clip_samples=2500)
    audio = bursts(6400, seed=1)
    with native_client(tmp_path, model) as client:
        stages = client.clip(audio[:2500], STAGES)
        client.send(*client.pieces(client.start(Mode.FEED, Output.SCORES | Output.FEATURES), audio))
        live = client.sync()

    expected = model.front_end.stages(audio[:2500])
    for kind in STAGES:
        assert snr_db(getattr(expected, kind.name.lower()), stages[kind]) > 80, kind.name
    windows = model.window_stream().push(audio)
    assert list(scores_by_position(live)) == list(windows.ends)
    np.testing.assert_allclose(list(scores_by_position(live).values()), model.scores(windows.features), atol=1e-4)
    newest = np.stack([piece.values.real for piece in only(wire.Tensor, live)])
    assert snr_db(windows.features[:, -model.spec.hop_frames :].reshape(newest.shape), newest) > 80


def test_a_stream_computes_each_frame_once(tmp_path):
    folder = firmware.write_folder(tmp_path, small_model())
    example = folder / "example/kws_example.c"
    # Print a console line for each spectrum.
    report = 'if (stage == KWS_STAGE_SPECTRUM) ((kws_link *)link)->board->write(NULL, (const uint8_t *)"fft\\n", 4);'
    row = "kws_values values = floats(row, size);"
    example.write_text(example.read_text().replace(row, row + report))
    with connected(firmware.run_native(firmware.build_native(folder))) as client:
        client.send(*client.pieces(client.start(Mode.FEED, Output.SCORES), bursts(6400)))
        assert len(only(wire.Scores, client.sync())) == 10
    assert client.console.count("fft") == 9 + 9 * 2


@pytest.mark.parametrize(
    "settings",
    [
        {"preemphasis_scope": "wrap", "preemphasis": 0.9},
        {"cmvn": "mean"},
        {"feature_mean": 1},
        {"feature_std": 2},
        {"unit_range": True},
        {"deltas": 1},
    ],
    ids=str,
)
def test_what_the_firmware_does_not_compute_is_refused(settings):
    spec = small_model(front_end=FRONT_ENDS["tensorflow"], clip_samples=2500).spec
    with pytest.raises(KwscopeError, match=f"sets {next(iter(settings))}, which the example firmware does not"):
        check_front_end(spec.with_changes(frontend=spec.frontend.replace(**settings)))
