"""How often parity names the faults of a microfrontend: seeded ones, alone and in pairs, and boards with none.

usage: python -m benchmarks.microfrontend_faults SPEECH_FOLDER [--cases 60] [--seed 0]
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from frontend_dsp import FrontEndConfig, make_config
from frontend_dsp.arrays import to_int16
from frontend_dsp.parity import diagnose
from service.audio.files import read_audio
from tests.rigs.micro_faults import OTHER_FAULTS, WRONG_SETTINGS, Board

MLTK = {"n_mels": 104, "pcan": False, "noise_min_signal": 0.4, "dc_notch": 0.95, "table_precision": "mixed"}
HOSTS = [
    {"preset": "micro_speech"},
    {"preset": "micro_wake_word"},
    {"preset": "micro_speech", "micro_output": "int8"},
    {"preset": "micro_wake_word", **MLTK, "micro_output": "int8_dynamic"},
]


def seeded_board(rng: np.random.Generator, host: FrontEndConfig, n_faults: int) -> Board:
    """No fault hides another: the settings of a step that is off are left alone."""
    others = [name for name in OTHER_FAULTS if "int8" not in name or host.micro_output != "int8_dynamic"]
    fault = str(rng.choice(others)) if n_faults and rng.random() < 0.3 else ""
    while True:
        keys = map(str, rng.choice(list(WRONG_SETTINGS), n_faults - bool(fault), replace=False))
        settings = {key: WRONG_SETTINGS[key][rng.integers(len(WRONG_SETTINGS[key]))] for key in keys}
        board = host.replace(**settings)
        is_off = {"pcan_": not board.pcan, "noise_min": not board.noise_reduction, "log_": board.log == "none"}
        is_off |= dict.fromkeys(("noise_s", "noise_e", "noise_o"), not (board.pcan or board.noise_reduction))
        is_idle = any(off and key.startswith(start) for key in settings for start, off in is_off.items())
        if not is_idle and all(getattr(host, key) != value for key, value in settings.items()):
            return Board(settings, fault)


def shows(board: Board, host: FrontEndConfig, pcm: np.ndarray) -> bool:
    """Whether each of its faults changes some value on this audio."""
    fewer = [
        Board({key: board.settings[key] for key in board.settings if key != out}, board.fault) for out in board.settings
    ]
    fewer += [Board(board.settings)] * bool(board.fault)
    return not any(np.array_equal(board.features(host, pcm), other.features(host, pcm)) for other in fewer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--cases", type=int, default=60, help="For each number of faults.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--faults", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    files, rng = sorted(arguments.speech.rglob("*.wav")), np.random.default_rng(arguments.seed)
    for n_faults in arguments.faults:
        outcomes: dict[str, int] = defaultdict(int)
        start = time.process_time()
        for _ in range(arguments.cases):
            host = make_config(HOSTS[rng.integers(len(HOSTS))])
            pcm = to_int16(read_audio(files[rng.integers(len(files))], host.sample_rate))
            while not shows(board := seeded_board(rng, host, n_faults), host, pcm):
                pass
            diagnosis = diagnose(host, pcm, board.features(host, pcm))
            is_unknown = [cause.stage for cause in diagnosis.causes] == ["unknown"]
            outcome = "unknown" if is_unknown else "passed" if diagnosis.match else "named otherwise"
            outcomes["right" if board.is_named_by(diagnosis) else outcome] += 1
            if not board.is_named_by(diagnosis):
                print(f"  {host.preset}, {host.micro_output}, {board}: {diagnosis.verdict}", flush=True)
        seconds = (time.process_time() - start) / arguments.cases
        print(f"{n_faults} faults: {dict(outcomes)}; {seconds:.1f} s of CPU each", flush=True)


if __name__ == "__main__":
    main()
