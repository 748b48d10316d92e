"""The one way in: typing columns at fit, holding later data to those types, and frames out."""

from strongvar.table.columns import Categories, Column, Table, Values
from strongvar.table.frames import frame_like
from strongvar.table.reading import Hints, Understanding, conform, understand
from strongvar.table.target import Target, Task, read_target

__all__ = [
    "Categories",
    "Column",
    "Hints",
    "Table",
    "Target",
    "Task",
    "Understanding",
    "Values",
    "conform",
    "frame_like",
    "read_target",
    "understand",
]
