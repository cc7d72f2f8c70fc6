"""Counts, lists and p-values as they stand in a sentence."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """Such as "1 trial" or "1,200 trials"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_a_row(parts: Sequence[str], conjunction: str = "and") -> str:
    """Such as "a", "a and b" or "a, b and c"."""
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} {conjunction} {parts[-1]}"


def first_few(names: Sequence[str], most: int = 8) -> str:
    """Such as "a, b, c" or, with `most` of 2, "a, b and 1 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def p_in_words(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
