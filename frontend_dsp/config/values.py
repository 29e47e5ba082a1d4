"""The fields of a config, before they are checked. `KEYS` in settings.py says what each means."""

from dataclasses import dataclass, field

from frontend_dsp.config.keys import Matrix
from frontend_dsp.config.micro_keys import MicroValues


@dataclass(frozen=True, kw_only=True)
class ConfigValues(MicroValues):
    sample_rate: int = 16000
    assumed_sample_rate: float | None = None
    swap_bytes: bool = False
    input_limit: float | None = None
    input_overflow: str = "saturate"
    input_scale: float = 1.0
    peak_normalize: str = "none"
    preemphasis: float = 0.0
    preemphasis_scope: str = "signal"
    frame_size: int
    frame_step: int
    frame_offset: int = 0
    padding: str = "none"
    window_position: str = "left"
    remove_dc: bool = False
    truncate_frames: bool = False
    win_func: str = "hanning"
    window_periodic: bool | str = "even"
    window_size: int
    n_fft: int
    spectrum: str = "power"
    spectrum_scale: str = "none"
    n_mels: int
    fmin: float
    fmax: float
    mel_scale: str = "htk"
    mel_shape: str = "mel"
    mel_norm: str = "none"
    bin_spacing: str = "exact"
    mel_matrix: Matrix | None = field(default=None, repr=False)
    log: str = "natural"
    log_offset: float = 0.0
    log_floor: float = 0.0
    top_db: float | None = None
    log_mel_limit: float | None = None
    n_dct: int
    n_mfcc: int
    first_coefficient: int = 0
    dct_type: int = 2
    dct_scale: str = "tensorflow"
    dct_gain: float = 1.0
    c0_gain: float = 1.0
    dct_matrix: Matrix | None = field(default=None, repr=False)
    c0: str = "dct"
    lifter: float = 0.0
    deltas: int = 0
    delta_method: str = "regression"
    delta_width: int = 2
    cmvn: str = "none"
    cmvn_scope: str = "clip"
    cmvn_window: int = 101
    cmvn_epsilon: float = 1e-10
    cmvn_after_deltas: bool = False
    feature_mean: tuple[float, ...] | None = None
    feature_std: tuple[float, ...] | None = None
    unit_range: bool = False
    output_scale: float = 1.0
    output_offset: float = 0.0
    output_step: float = 0.0
    output_rounding: str = "nearest"
    output_min: float | None = None
    output_max: float | None = None
    output_overflow: str = "saturate"
    dtype: str = "float32"
    norm: int = 6
    byte_cast: str = "none"

    preset: str = field(default="gap_sdk", compare=False)
    """Where the defaults came from; it has no effect of its own."""
    warnings: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """Legal but suspect things that were found while reading the file."""

    @property
    def n_features(self) -> int:
        """Values in a frame of features: the `n_mfcc` coefficients, then each order of their deltas."""
        return self.n_mfcc * (1 + self.deltas)

    @property
    def filterbank_rate(self) -> float:
        return self.assumed_sample_rate or self.sample_rate
