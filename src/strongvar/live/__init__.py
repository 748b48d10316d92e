"""Scoring from a bounded state of each key, which takes events as they come."""

from strongvar.live.live import Live

__all__ = ["Live"]
