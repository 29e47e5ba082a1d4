"""A model for other programs: as one graph from waveform to scores, for TensorFlow Lite Micro, or for GAP9."""
