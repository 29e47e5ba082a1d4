"""The last minutes of the source, and saving them or the whole run."""
