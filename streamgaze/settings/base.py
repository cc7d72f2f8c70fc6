"""What all sections share. A check in `__post_init__` raises ValueError, and the loader adds the key."""

from typing import Annotated

from msgspec import Meta, Struct

# The upper bound keeps out infinity, which TOML can spell.
Positive = Annotated[float, Meta(gt=0, le=1e9)]
NonNegative = Annotated[float, Meta(ge=0, le=1e9)]
Coordinate = Annotated[float, Meta(ge=-1e9, le=1e9)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Section(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of the study file."""
