"""The one way in: typing columns at fit, holding later data to those types, and frames out."""

from strongvar.table.atomic import atomic_path, refuse_overwrite, write_text
from strongvar.table.columns import Categories, Column, Table, Values
from strongvar.table.conforming import conform
from strongvar.table.frames import Frame, frame_like
from strongvar.table.hints import Hints
from strongvar.table.schema import Schema, infer_schema
from strongvar.table.target import Target, Task, conform_target, read_target

__all__ = [
    "Categories",
    "Column",
    "Frame",
    "Hints",
    "Schema",
    "Table",
    "Target",
    "Task",
    "Values",
    "atomic_path",
    "conform",
    "conform_target",
    "frame_like",
    "infer_schema",
    "read_target",
    "refuse_overwrite",
    "write_text",
]
