"""Models on their way in and out: import, identification, quantisation and export."""
