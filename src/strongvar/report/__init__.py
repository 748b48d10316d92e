"""Measuring a model and showing it: the fit job, the report, and monitoring."""
