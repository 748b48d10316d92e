"""Measuring a model and showing it: the fit job, the report, and monitoring."""

from strongvar.report.describing import make_report
from strongvar.report.monitoring import Monitor, monitor
from strongvar.report.page import Report

__all__ = ["Monitor", "Report", "make_report", "monitor"]
