"""A row of the table `effects` in words, for findings and for the page."""

from typing import Any


def measure_name(row: dict[str, Any]) -> str:
    return f"“{row['measure']}”" if row["label"] is None else f"the use of “{row['label']}” afterwards"


def estimate(row: dict[str, Any]) -> str:
    return f"{figure(row['difference'], '+')}, 95% interval {interval(row)}"


def interval(row: dict[str, Any]) -> str:
    return "–" if row["low"] is None else f"{figure(row['low'], '+')} to {figure(row['high'], '+')}"


def figure(value: float, sign: str = "") -> str:
    """An outcome has any unit, so small values keep their digits."""
    return f"{value:{sign},.0f}" if abs(value) >= 100 else f"{value:{sign}{'.2f' if abs(value) >= 0.1 else '.2g'}}"
