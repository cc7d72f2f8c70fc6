"""What the methods that compare a trial with reference trials share."""

from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec
import numpy as np

from streamgaze.data import Ints, TrialData
from streamgaze.errors import TrainingError
from streamgaze.features.sampling import spread_over_participants

MOST_FIXATIONS = 500  # of a reference, which bounds the cost of a live update

T = TypeVar("T")


def reference_rows(trials: Sequence[TrialData], y: Ints, rows: list[int], most: int, seed: int | None) -> list[int]:
    """An equal share of `most` for each group, from as many participants as there are."""
    labels = np.unique(y[rows])
    groups = ([row for row in rows if y[row] == label] for label in labels)
    share = max(most // len(labels), 2)
    return [row for group in groups for row in spread_over_participants(trials, group, share, seed)]


def checked(settings: type[T], **values: Any) -> T:
    plain = {key: value.item() if isinstance(value, np.generic) else value for key, value in values.items()}
    try:
        return msgspec.convert(plain, settings)
    except msgspec.ValidationError as error:
        raise TrainingError(f"A setting of the method is out of range: {error}. See docs/methods.md.") from error
