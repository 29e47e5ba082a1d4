"""One account of how some features were made: a config, and the faults that no config can state."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from frontend_dsp.config.micro_keys import MICRO_KEYS
from frontend_dsp.config.micro_rules import SHARED_KEYS
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.micro.tables import Int64

ROUNDING_KEYS = ("table_precision", "micro_fft")
"""Correct builds differ in these."""
OUTPUT_KEYS = tuple(name for name in SHARED_KEYS if name.startswith("output_"))
PLAIN_OUTPUT = {name: getattr(FrontEndConfig, name) for name in OUTPUT_KEYS}
STATE_FAULTS = ("lag", "restart_samples", "reset_frames", "keep_every", "noise")
# The keys that have no effect unless the switch is on.
_SWITCHES = {
    "noise_min_signal": ("noise_reduction",),
    **dict.fromkeys(
        ("noise_smoothing_bits", "noise_even_smoothing", "noise_odd_smoothing"), ("noise_reduction", "pcan")
    ),
    **dict.fromkeys(("pcan_strength", "pcan_offset", "pcan_gain_bits"), ("pcan",)),
}


@dataclass(frozen=True)
class Guess:
    config: FrontEndConfig
    lag: int = 0
    """The sample at which the first frame starts."""
    restart_samples: int = 0
    """The audio is cut into clips of this length, each computed afresh."""
    reset_frames: int = 0
    """The noise estimate alone is cleared after this many frames."""
    keep_every: int = 1
    """The front end runs at this many times the config's frame rate, and the other frames are dropped."""
    noise: Int64 | None = field(default=None, compare=False)
    """[clips, bands]: the estimate that earlier audio left."""

    def value(self, name: str) -> Any:
        return getattr(self if name in STATE_FAULTS else self.config, name)

    def changed(self, **changes: Any) -> "Guess":
        """Raises ConfigError if the microfrontend cannot be set so."""
        settings = {name: changes.pop(name) for name in list(changes) if name not in STATE_FAULTS}
        return dataclasses.replace(self, config=self.config.replace(**settings) if settings else self.config, **changes)

    def differences(self, other: "Guess") -> list[str]:
        names = [name for name in (*SHARED_KEYS, *MICRO_KEYS, *STATE_FAULTS) if name != "noise"]
        changed = [name for name in names if self.value(name) != other.value(name)]
        return changed + ["noise"] * (self.noise is not other.noise)

    def uses(self, name: str) -> bool:
        if name == "dynamic_range_db":
            return self.config.micro_output == "int8_dynamic"
        return any(getattr(self.config, switch) for switch in _SWITCHES.get(name, ("microfrontend",)))
