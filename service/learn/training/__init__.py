"""Training a keyword model. Only `network` and `trainer` need torch."""
