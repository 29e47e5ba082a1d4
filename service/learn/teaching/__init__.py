"""Teaching a phrase from a few recordings, on the shipped backbone and without torch."""
