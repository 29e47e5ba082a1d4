"""From a file's bytes to frames: the two decoders, and the checks of what headers claim."""
