"""Measuring a model as a live detector, and setting its thresholds from a false-alarm budget."""
