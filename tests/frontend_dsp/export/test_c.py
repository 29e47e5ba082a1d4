"""Generated C, through a real compiler."""

import subprocess

import numpy as np
import pytest

from frontend_dsp import FrontEnd, KwscopeError, make_config
from frontend_dsp.config.presets import STATELESS_PRESETS
from frontend_dsp.export.c_header import c_header
from frontend_dsp.export.c_source import c_array, c_comment, c_string_array
from tests.rigs import needs

AWKWARD = [
    '"; int x; "',
    "*/ #error x /*",
    "*/*/",
    "end\\",
    "??/\n#error",
    "??=",
    "é1",
    "\x011",
    "%s",
    "停",
    "a b " * 60,
]

MFCC_OF_ONE_FRAME = """
#include <math.h>
int main(void) {
    double log_mel[KWS_N_MELS];
    for (int band = 0; band < KWS_N_MELS; band++) {
        double sum = 0;
        for (int k = 0; k < kws_mel_count[band]; k++) {
            double re = 0, im = 0, turn = 6.283185307179586 * (kws_mel_first_bin[band] + k) / KWS_N_FFT;
            for (int n = 0; n < KWS_FRAME_SIZE; n++) {
                double x = audio[KWS_FRAME_START + n] * KWS_INPUT_SCALE * kws_window[n];
                re += x * cos(turn * n);
                im += x * sin(turn * n);
            }
            sum += kws_mel_weights[kws_mel_offset[band] + k] * pow(hypot(re, im), 1 + KWS_SPECTRUM_POWER);
        }
        log_mel[band] = KWS_LOG_FACTOR * log(fmax(sum + KWS_LOG_OFFSET, KWS_LOG_FLOOR));
    }
    for (int row = 0; row < KWS_N_MFCC; row++) {
        double sum = 0;
        for (int band = 0; band < KWS_N_MELS; band++) sum += kws_dct[row * KWS_N_MELS + band] * log_mel[band];
        printf("%f ", sum);
    }
    return 0;
}
"""


def run_c(folder, source):
    compiler = needs.program("gcc", "cc", "clang", package="gcc")
    (folder / "main.c").write_bytes(f"#include <stdint.h>\n#include <stdio.h>\n{source}\n".encode("ascii"))
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-Wno-unused-const-variable"]
    subprocess.run([compiler, *strict, "main.c", "-lm", "-o", "main"], cwd=folder, check=True)
    return subprocess.run([folder / "main"], capture_output=True, check=True, encoding="utf-8").stdout


def test_text_stays_text(tmp_path):
    main = f'int main(void) {{ for (int i = 0; i < {len(AWKWARD)}; i++) printf("%s|", texts[i]); return 0; }}'
    source = "\n".join([*map(c_comment, AWKWARD), c_string_array("texts", AWKWARD), main])
    assert run_c(tmp_path, source).split("|")[:-1] == AWKWARD


def test_numbers_come_back_exactly(tmp_path):
    floats = np.float32([0, 1, -1e-30, 1 / 3, 16777216, 1e16, 3.4e38])
    arrays = [c_array("f", "float", floats), c_array("w", "int32_t", [[-(2**31)]]), c_array("none", "int8_t", [])]
    main = 'int main(void) { for (int i = 0; i < 7; i++) printf("%.17g ", f[i]); printf("%ld", (long)w[0]); }'
    assert list(map(float, run_c(tmp_path, "\n".join([*arrays, main])).split())) == [*floats.tolist(), -(2**31)]


@pytest.mark.parametrize(("c_type", "value"), [("float", np.nan), ("float", 1e39), ("int8_t", 128), ("int8_t", 0.5)])
def test_a_number_that_does_not_fit_is_refused(c_type, value):
    with pytest.raises(KwscopeError):
        c_array("table", c_type, [value])


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "tensorflow", "lifter": 22, "input_scale": 4},
        {"preset": "tensorflow_op", "n_mels": 150},
        {"preset": "librosa", "padding": "none"},
    ],
)
def test_c_computes_the_features_from_the_header(tmp_path, settings):
    config = make_config({"frame_size": 200, "frame_step": 100, "n_fft": 256, "n_mels": 20, "n_mfcc": 9, **settings})
    audio = np.random.default_rng(0).uniform(-0.1, 0.1, 256)
    printed = run_c(tmp_path, c_header(config) + c_array("audio", "float", audio) + MFCC_OF_ONE_FRAME)
    np.testing.assert_allclose(np.array(printed.split(), float), FrontEnd(config).clip(audio)[0], atol=2e-3)


def test_headers_of_every_preset_compile_side_by_side(tmp_path):
    sizes = {"frame_size": 256, "frame_step": 100, "n_mels": 10, "n_dct": 0}
    headers = [c_header(make_config({"preset": preset, **sizes}), prefix=preset) for preset in STATELESS_PRESETS]
    main = 'int main(void) { printf("%d %d %g", KALDI_REMOVE_DC, LIBROSA_FRAME_START, LIBROSA_TOP_DB); }'
    assert run_c(tmp_path, "".join(headers) + main) == "1 -128 80"
