"""An int8 model read into layers, planned for streaming, and written as C tables."""
