"""95% confidence intervals."""

import math

_Z = 1.959964


def share_interval(hits: int, trials: int) -> tuple[float, float]:
    """Wilson's interval, which holds near 0 and 1 too."""
    centre = (hits + _Z**2 / 2) / (trials + _Z**2)
    spread = _Z * math.sqrt(hits * (trials - hits) / trials + _Z**2 / 4) / (trials + _Z**2)
    # Rounding must not leave a share of 0 or 1 outside its own interval.
    return max(0.0, centre - spread) if hits else 0.0, min(1.0, centre + spread) if hits < trials else 1.0


def count_interval(count: int) -> tuple[float, float]:
    """The exact Poisson interval for the mean of a count of rare events."""
    from scipy.special import gammaincinv

    return float(gammaincinv(count, 0.025)) if count else 0.0, float(gammaincinv(count + 1, 0.975))
