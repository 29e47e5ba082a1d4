"""Fetching the other side of a parity check, and what a difference costs a model."""
