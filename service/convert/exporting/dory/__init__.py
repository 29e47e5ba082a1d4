"""An int8 model for DORY, which generates C for the cluster of GAP9."""
