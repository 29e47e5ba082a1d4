"""A model on a board, or a second model, compared with the host's. docs/validation.md shows how it is used."""
