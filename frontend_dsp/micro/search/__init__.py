"""Finding the microfrontend that made some features. `frontend_dsp.parity` turns the result into a diagnosis."""
