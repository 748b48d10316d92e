"""Screeners pick among candidates, given the residual."""

from strongvar.screeners.evidence import Evidence

__all__ = ["Evidence"]
