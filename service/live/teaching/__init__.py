"""Teaching phrases to the running workbench."""
