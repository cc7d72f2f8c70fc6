"""[screen]: what turns pixels into degrees."""

from typing import Annotated

from msgspec import Meta

from streamgaze.settings.base import Positive, Section

_Angle = Annotated[float, Meta(gt=0, lt=180)]


class Screen(Section, frozen=True):
    """A screen with its size and distance, or a scene camera with its field of view."""

    size_px: tuple[Positive, Positive]
    size_mm: tuple[Positive, Positive] | None = None
    distance_mm: Positive | None = None
    field_of_view_deg: tuple[_Angle, _Angle] | None = None

    def __post_init__(self) -> None:
        given = (self.size_mm is not None, self.distance_mm is not None, self.is_scene_camera)
        if given not in ((True, True, False), (False, False, True)):
            raise ValueError("give size_mm and distance_mm for a screen, or field_of_view_deg alone for a scene camera")

    @property
    def is_scene_camera(self) -> bool:
        return self.field_of_view_deg is not None
