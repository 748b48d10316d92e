"""Measuring a model and showing it: the report, and monitoring. Only the report loads the kernels."""

from strongvar.report.monitoring import Monitor, monitor
from strongvar.report.page import Report

__all__ = ["Monitor", "Report", "monitor"]
