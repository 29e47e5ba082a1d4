"""Common boards, and whether a spotter fits them."""

import math
from dataclasses import dataclass

from service.firmware.budget import Core, Costs
from service.firmware.int8.reading import HOW_TO_QUANTISE, is_int8
from service.locations import SHIPPED_MODEL
from service.models.keyword_model import KeywordModel
from service.models.model import load_model

CYCLES_AN_INSTRUCTION = 2
"""Loads, branches and waiting for flash take more than one. It is an allowance, not a measurement."""
MEMORY_SHARE = 0.75
"""The rest is left for the board's own libraries and the application."""
ALLOWANCE = (
    f"That allows {CYCLES_AN_INSTRUCTION} cycles an instruction ({3 * CYCLES_AN_INSTRUCTION} on the ESP32) and "
    f"{MEMORY_SHARE:.0%} of each memory. Nothing was timed on hardware."
)


@dataclass(frozen=True)
class Board:
    name: str
    core: Core
    """Whose counts stand for it."""
    megahertz: int
    ram_bytes: int
    flash_bytes: int
    """What a program may take."""
    cycles_an_instruction: int = CYCLES_AN_INSTRUCTION

    def shortfalls(self, costs: dict[Core, Costs]) -> dict[str, float]:
        """Of speed, RAM and flash, each that it lacks, with how many times its allowance the spotter needs."""
        needs = costs[self.core]
        shares = {
            "speed": needs.instructions_per_second * self.cycles_an_instruction / (self.megahertz * 1e6),
            "RAM": needs.ram_bytes / (MEMORY_SHARE * self.ram_bytes),
            "flash": needs.flash_bytes / (MEMORY_SHARE * self.flash_bytes),
        }
        return {name: share for name, share in shares.items() if share > 1}

    def lacks_in_words(self, costs: dict[Core, Costs]) -> str:
        """Empty if it fits."""
        lacks = [f"{math.ceil(10 * share) / 10:,} times the {name}" for name, share in self.shortfalls(costs).items()]
        return f"needs {' and '.join(lacks)}" if lacks else ""


_KIB = 1024
NANO_33_BLE = Board("Arduino Nano 33 BLE", "m4", 64, 256 * _KIB, 960 * _KIB)
PICO = Board("Raspberry Pi Pico", "m0", 133, 264 * _KIB, 2048 * _KIB)
# Its core is not emulated. It has an FPU but not the M4's DSP instructions, so it gets three times the allowance.
ESP32 = Board("ESP32", "m4", 240, 320 * _KIB, 1280 * _KIB, 3 * CYCLES_AN_INSTRUCTION)
BOARDS = (
    NANO_33_BLE,
    Board("Arduino Nano 33 IoT", "m0", 48, 32 * _KIB, 248 * _KIB),
    PICO,
    ESP32,
    Board("Nucleo-L432KC", "m4", 80, 64 * _KIB, 256 * _KIB),
    Board("Black Pill F411", "m4", 100, 128 * _KIB, 512 * _KIB),
    Board("Teensy 4.0", "m4", 600, 512 * _KIB, 1984 * _KIB),
)
TARGET_BOARDS = {"example": (NANO_33_BLE, PICO), "arduino": (NANO_33_BLE, ESP32)}
"""Those that a target's ports stand for."""


def misfit_warning(model: KeywordModel, costs: dict[Core, Costs], target: str) -> str | None:
    misfits = [f"{board.name} ({lacks})" for board in TARGET_BOARDS[target] if (lacks := board.lacks_in_words(costs))]
    if not misfits:
        return None
    return f"{model.name} does not fit the {' or the '.join(misfits)}; {_advice(model)}"


def _advice(model: KeywordModel) -> str:
    if is_int8(model):
        return "take a faster board or a smaller model"
    if model.digest == load_model(SHIPPED_MODEL).digest:
        return "for those boards use --int8, which writes the same model quantised"
    return f"it costs far less in int8, so {HOW_TO_QUANTISE}"
