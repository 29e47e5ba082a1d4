"""The replays that a running server has open."""
