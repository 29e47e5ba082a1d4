"""Checking a microphone against the audio that a model was trained on."""
