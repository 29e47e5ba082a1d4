"""Self-describing models: their descriptions and runtimes, and reading and editing their graphs."""
