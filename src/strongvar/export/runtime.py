"""The portable primitives in plain Python. `predict_record` calls these, and the Python export copies them."""

from math import nan
from typing import Any


def finite(x: float) -> float:
    return x if x - x == 0.0 else nan


def add(a: float, b: float) -> float:
    x = a + b
    return x if x - x == 0.0 else nan


def subtract(a: float, b: float) -> float:
    x = a - b
    return x if x - x == 0.0 else nan


def multiply(a: float, b: float) -> float:
    x = a * b
    return x if x - x == 0.0 else nan


def divide(a: float, b: float) -> float:
    x = a / b if b else nan
    return x if x - x == 0.0 else nan


def floor(x: float) -> float:
    return x // 1.0


def missing(x: Any) -> bool:
    return x is None or x != x


def fill(x: float, otherwise: float) -> float:
    return x if x == x else otherwise


def require(fault: bool, value: float, message: str) -> float:
    if fault:
        raise ValueError(message)
    return value


def result(x: Any) -> Any:
    return x if x == x else None
