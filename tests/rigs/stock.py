"""Console logs in the formats of unchanged firmware. They are written here from those formats, not captured."""

from dataclasses import dataclass

from mcu_bridge import StockFirmware

ARM_ORDER = ["silence", "unknown", "yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go"]
LOOPS = ["silence", "yes", "yes", "yes", "unknown", "silence", "no", "no", "silence", "no", "go", "silence"]
WORDS = ["yes", "no", "no", "go"]


@dataclass(frozen=True)
class Log:
    firmware: StockFirmware
    text: str
    printed: list[str]
    """The winner of each result."""
    words: list[str]
    """What was said."""


def gap9_scores(word, high=6.5, low=-0.25):
    rows = (f"d[{index}] = {high if label == word else low:f}\n" for index, label in enumerate(ARM_ORDER))
    return "Predicting local output\n" + "".join(rows)


def gap9_loop(word):
    return f"{gap9_scores(word)}The uttered keyword was: {word} ({ARM_ORDER.index(word)}).\n"


def greenwaves_loop(word):
    rows = (f"class {index}: {30_000 if label == word else 250}\n" for index, label in enumerate(ARM_ORDER))
    named = "" if word in ARM_ORDER[:2] else f"Recognized: {word}\twith confidence: 30000\n"
    return "Results:\n" + "".join(rows) + named


def edge_impulse_log(heading, indent, footer=""):
    labels = ["go", "no", "silence", "unknown", "yes"]
    blocks = (
        heading + "".join(f"{indent}{label}: {0.96 if label == word else 0.01:.5f}\n" for label in labels) + footer
        for word in LOOPS
    )
    return Log(
        StockFirmware.EDGE_IMPULSE, "Inferencing settings:\n\tInterval: 0.06 ms.\n" + "".join(blocks), LOOPS, WORDS
    )


def _log(firmware, loop, printed=LOOPS):
    return Log(firmware, "Booting\n" + "".join(map(loop, printed)), printed, WORDS)


PREFIXES = {
    "colour": "\x1b[1;32m{}\x1b[0m",
    "arduino": "12:01:02.345 -> {}",
    "platformio": "12:01:02.345 > {}",
    "vs code": "12:01:02:345 -> {}",
    "minicom": "[2031-03-04 12:01:02] {}",
    "tio": "[12:01:02.345] {}",
    "iso": "2031-03-04T12:01:02.345Z {}",
    "tab": "12:01:02.345\t{}",
    "seconds": "[   12.345678] {}",
    "esp-idf": "\x1b[0;32mI (5123) kws: {}\x1b[0m",
    "esp-idf under platformio": "12:01:02.345 > W (12:01:02.345) kws.main: {}",
    "arduino-esp32": "[  5123][I][main.cpp:42] loop(): {}",
    "esphome": "[12:01:02][D][kws:042]: {}",
    "zephyr": "[00:00:04.981,000] \x1b[0m<inf> kws: {}\x1b[0m",
    "zephyr debug": "[00004981] <dbg> kws: run_model: {}",
    "zephyr minimal": "I: {}",
    "rtt": "00> <info> app: {}",
    "mbed": "[INFO][kws ]: {}",
}
_TIMING = "Timing: DSP 98 ms, inference 6 ms, anomaly 0 ms\n"
LOGS = {
    "gap9": _log(StockFirmware.GAP9, gap9_loop),
    "gap9 labels": _log(StockFirmware.GAP9, "The uttered keyword was: {}.\n".format),
    "gap9 scores": _log(StockFirmware.GAP9, lambda word: gap9_scores(word, 0.945, 0.005)),
    "gap9 bare": _log(StockFirmware.GAP9, "{}\n".format),
    "gap9 bare with scores": _log(StockFirmware.GAP9, lambda word: f"{gap9_scores(word)}{word}\n"),
    "espressif": _log(StockFirmware.MICRO_SPEECH, "Detected {:>7}, score: 0.91\n".format),
    "espressif with its recogniser": _log(
        StockFirmware.MICRO_SPEECH, "Heard {} (0.8203) @4056ms\n".format, ["yes", "unknown", "no", "no", "go"]
    ),
    "zephyr": _log(StockFirmware.MICRO_SPEECH, "[00:00:04.981,000] <inf> model_runner: Detected: {}\n".format),
    "greenwaves": _log(StockFirmware.GREENWAVES, greenwaves_loop),
    "micro_speech": _log(
        StockFirmware.MICRO_SPEECH, "Heard {} (210) @4056ms\n".format, ["silence", "yes", "unknown", "no", "no", "go"]
    ),
    "edge impulse older": edge_impulse_log(
        "Predictions (DSP: 16 ms., Classification: 1 ms., Anomaly: 2 ms.): \n", "    ", "    anomaly score: 0.990\n"
    ),
    "edge impulse": edge_impulse_log(_TIMING + "#Classification predictions:\n", "  ", "Anomaly prediction: 0.99\n"),
    "edge impulse static": edge_impulse_log(_TIMING + "Predictions:\n", "  "),
}
