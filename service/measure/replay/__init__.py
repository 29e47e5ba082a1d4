"""A recording decided again: what fired, what nearly did, why, and what a change would do."""
