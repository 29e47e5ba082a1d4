"""Other projects' ways of describing a model, read into kwscope's."""
