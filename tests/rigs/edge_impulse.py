"""Libraries laid out as Edge Impulse's exports of three generations are."""

import json

MFCC = {
    **{"num_cepstral": 13, "frame_length": "0.02f", "frame_stride": "0.02f", "num_filters": 32, "fft_length": 256},
    **{"win_size": 101, "low_frequency": 0, "high_frequency": 0, "pre_cof": "0.98f", "pre_shift": 1},
}
MFE = {
    **{"frame_length": "0.032f", "frame_stride": "0.016f", "num_filters": 20, "fft_length": 512},
    **{"low_frequency": 80, "high_frequency": 7000, "win_size": 51, "noise_floor_db": -72},
}
LABELS = ("noise", "unknown", "yes")
METADATA, VARIABLES = "model-parameters/model_metadata.h", "model-parameters/model_variables.h"
NETWORK = b"\x1c\0\0\0TFL3" + bytes(range(256))


def library(
    *, year=2025, block="mfcc", version=4, values=650, held="binary", network=NETWORK, labels=LABELS, **changes
):
    """File contents by name. `changes` are to the block's settings, or in capitals to the macros."""
    leading = {
        2020: {"axes": 1},
        2022: {"implementation_version": version, "axes": 1},
        2025: {"block_id": 3, "implementation_version": version, "axes": 1, "* named_axes": "NULL", "named_size": 0},
    }[year]
    fields = leading | (MFCC if block == "mfcc" else MFE) | {k: v for k, v in changes.items() if k.islower()}
    macros = {
        **{"NN_INPUT_FRAME_SIZE": values, "RAW_SAMPLE_COUNT": 16000, "INTERVAL_MS": 0.0625, "FREQUENCY": 16000},
        **{"LABEL_COUNT": len(labels), "COMPILED": int(held == "compiled"), "HAS_ANOMALY": 0},
        **{name: value for name, value in changes.items() if name.isupper()},
    }
    members = "".join(f"    int {name};\n" for name in fields)
    metadata = (
        "/* A made-up export; see https://example.com/ */\n"
        + "".join(f"#define EI_CLASSIFIER_{name}   {value}\n" for name, value in macros.items() if value is not None)
        + "typedef struct {\n    int axes;\n    float scale_axes;\n} ei_dsp_config_raw_t;\n"
        + f"typedef struct {{\n{members}}} ei_dsp_config_{block}_t;\n"
    )
    stem, suffix = ("tflite_learn_7_5", "_7_1") if year == 2025 else ("tflite-trained", "")
    names = ", ".join(json.dumps(label, ensure_ascii=False) for label in labels)
    listed = "".join(f"    {value}, // {name}, as set\n" for name, value in fields.items())
    variables = (
        f'#include "tflite-model/{stem}.h"\n'
        f"const char* ei_classifier_inferencing_categories{suffix}[] = {{ {names} }};\n"
        f"ei_dsp_config_{block}_t ei_dsp_config_3 = {{\n{listed}}};\n"
    )
    files = {METADATA: metadata + variables} if year == 2020 else {METADATA: metadata, VARIABLES: variables}
    files |= {
        "binary": {f"tflite-model/{stem}.tflite": network, f"tflite-model/{stem}.h": f'INCBIN(m, "{stem}.tflite");'},
        "array": {f"tflite-model/{stem}.h": f"const unsigned char m[] = {{{', '.join(map(hex, network))}}};"},
        "compiled": {f"tflite-model/{stem}_compiled.cpp": "const int8_t tensor_data0[2] = { 1, 2 };"},
    }[held]
    return {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder
