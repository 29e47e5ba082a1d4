"""Finding a bare model's front end, input scaling and label order from labelled clips."""
