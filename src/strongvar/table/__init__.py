"""The one way in: typing columns at fit, holding later data to those types, and frames out."""

from strongvar.table.atomic import atomic_path, refuse_overwrite, write_text
from strongvar.table.columns import Categories, Column, Table, Values
from strongvar.table.conforming import conform
from strongvar.table.frames import Frame, frame_like
from strongvar.table.hints import Hints
from strongvar.table.target import Target, Task, conform_target, read_target
from strongvar.table.understanding import Understanding, understand

__all__ = [
    "Categories",
    "Column",
    "Frame",
    "Hints",
    "Table",
    "Target",
    "Task",
    "Understanding",
    "Values",
    "atomic_path",
    "conform",
    "conform_target",
    "frame_like",
    "read_target",
    "refuse_overwrite",
    "understand",
    "write_text",
]
