"""An int8 network as one list of layers, and TensorFlow Lite's arithmetic for them."""
