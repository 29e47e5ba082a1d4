"""Making a model better: training one, and adapting one to its user."""
