"""[arms]: the groups among which the service shares out the participants."""

from typing import Annotated

from msgspec import Meta

from streamgaze.record.variables import comparable
from streamgaze.settings.base import Section


class ArmSettings(Section, frozen=True):
    """The groups among which the service shares out participants at random. See docs/randomised-hints.md.

    Attributes:
        names: The names of two or more arms.
        block: After this many participants the arms are equally large, and within a block the order is random. The
            default is two for each arm.
        file: The list of who is in which arm.
    """

    names: Annotated[list[Annotated[str, Meta(min_length=1, max_length=200)]], Meta(min_length=2, max_length=100)]
    block: Annotated[int, Meta(ge=2, le=10_000)] | None = None
    file: str = "arms.jsonl"

    def __post_init__(self) -> None:
        if len(spellings := set(map(comparable, self.names))) < len(self.names) or None in spellings:
            raise ValueError("give each arm a name of its own, and none that means a missing value, such as NA")
        if self.block and self.block % len(self.names):
            raise ValueError(f"block must be a multiple of the number of arms, such as {2 * len(self.names)}")

    @property
    def places_in_block(self) -> int:
        """For each arm."""
        return self.block // len(self.names) if self.block else 2

    def named(self, value: object) -> str | None:
        """The arm that a value spells, in any letter case."""
        return next((name for name in self.names if comparable(name) == comparable(str(value))), None)
