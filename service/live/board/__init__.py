"""The connected board, as a source and an engine of the running workbench."""
