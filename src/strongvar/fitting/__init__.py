"""A whole fit and a refit, from training rows to a model. Start at `pipeline.py`."""
