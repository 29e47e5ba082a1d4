"""TensorFlow Lite files: finding one in C source, running it, and what its makers wrote into or beside it."""
