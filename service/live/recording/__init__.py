"""Recording from the live source."""
