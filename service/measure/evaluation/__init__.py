"""Measuring a model on labelled clips and on continuous audio."""
