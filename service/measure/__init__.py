"""Measuring models, front ends, boards and microphones, and reporting on them."""
