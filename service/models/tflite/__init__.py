"""TensorFlow Lite files: finding one in C source, reading its tables, and running it."""
