"""Recognising a Spark DataFrame, and reaching the code for it, which lies above every layer that meets one."""

import sys
from importlib import import_module
from typing import Any


def is_spark(X: Any) -> bool:
    """Without importing PySpark: whoever has one of its frames has done so. Another thread may be halfway through."""
    return isinstance(X, getattr(sys.modules.get("pyspark.sql"), "DataFrame", ()))


def spark(module: str) -> Any:
    return import_module(f"strongvar.spark.{module}")
