"""A model for other programs: as one graph from waveform to scores, or in the form that ETH's GAP9 tools take."""
