"""TensorFlow Lite Micro's microfrontend: integer arithmetic that carries state from frame to frame."""
