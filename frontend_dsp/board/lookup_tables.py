"""The tables that the board's kernels read, rounded as the SDK's DSP_LUTGen.py rounds them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from frontend_dsp.arrays import Float64
from frontend_dsp.config import tables
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.errors import ConfigError

TABLE_Q = 15
DCT_Q = 7
_RADIX_4_SIZES = (512, 2048)

Rounding = Callable[[Float64, int], Float64]
"""Rounds a table to what the board stores; the second argument is its fraction bits in fixed point."""


def radix_of(config: FrontEndConfig) -> int:
    return 4 if config.n_fft in _RADIX_4_SIZES and config.dtype != "fix32_scal" else 2


def board_dct(config: FrontEndConfig) -> Float64:
    """[outputs, n_mels]. The SDK's table holds the orthonormal scale; any other is left to the application."""
    return tables.scaled_dct(config) if config.dct_scale in ("ortho", "sdk_ortho") else tables.plain_dct(config)


@dataclass(frozen=True)
class LookupTables:
    """Stored values: whole numbers in fixed point. Complex tables are [2, n], real parts first."""

    window: Float64
    twiddles: Float64
    real_twiddles: Float64
    bank: tables.SparseBank
    dct: Float64
    """The kept rows only."""

    @classmethod
    def of(cls, config: FrontEndConfig, rounded: Rounding, supplied: Mapping[str, ArrayLike]) -> "LookupTables":
        """`supplied` tables, by the SDK's names, replace generated ones."""
        stored = _generate(config, rounded)
        for name in stored.keys() & supplied.keys():
            table = np.asarray(supplied[name], np.float64).ravel()
            if name != "MelFBCoeff" and table.size != stored[name].size:
                raise ConfigError(
                    f"the table {name} has {table.size} entries, but this config needs {stored[name].size}; "
                    "generate the tables from the same config"
                )
            stored[name] = table
        if supplied and not stored.keys() & supplied.keys():
            raise ConfigError(f"none of the supplied tables has one of the SDK's names: {', '.join(stored)}")
        return cls(
            stored["WindowLUT"],
            stored["FFTTwiddles"].reshape(-1, 2).T,
            stored["RFFTTwiddles"].reshape(-1, 2).T,
            _bank(stored["MelFBSparsity"], stored["MelFBCoeff"], config.n_fft // 2 + 1),
            stored["DCTTwiddles"].reshape(-1, config.n_mels)[tables.kept_rows(config) if config.n_dct else slice(None)],
        )


def _generate(config: FrontEndConfig, rounded: Rounding) -> dict[str, Float64]:
    points = config.n_fft if config.dtype == "fix32_scal" else config.n_fft // 2
    angles = 2 * np.pi / points * np.arange(points - points // radix_of(config))
    real_angles = 2 * np.pi / config.n_fft * np.arange(config.n_fft // 2)
    bank = tables.SparseBank.of(rounded(tables.mel_filterbank(config), TABLE_Q))
    return {
        "WindowLUT": rounded(tables.window_table(config), TABLE_Q),
        "FFTTwiddles": rounded(np.column_stack([np.cos(angles), -np.sin(angles)]), TABLE_Q),
        "RFFTTwiddles": rounded(np.column_stack([np.sin(real_angles), np.cos(real_angles)]), TABLE_Q),
        "MelFBSparsity": np.column_stack([bank.first_bins, bank.counts, bank.offsets]),
        "MelFBCoeff": bank.weights,
        "DCTTwiddles": rounded(board_dct(config), DCT_Q),
    }


def _bank(sparsity: Float64, weights: Float64, n_bins: int) -> tables.SparseBank:
    first_bins, counts, _ = sparsity.reshape(-1, 3).T.astype(np.int64)
    if counts.sum() != len(weights) or sparsity.min() < 0 or (first_bins + counts).max() > n_bins:
        raise ConfigError(
            f"MelFBSparsity does not describe the {len(weights)} weights of MelFBCoeff within {n_bins} bins; "
            "supply both tables, generated from the same config"
        )
    return tables.SparseBank(first_bins, counts, weights)
