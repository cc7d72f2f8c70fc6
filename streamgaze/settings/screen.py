"""[screen]: what turns pixels into degrees."""

from typing import Annotated

from msgspec import Meta

from streamgaze.settings.base import Positive, Section

_Angle = Annotated[float, Meta(gt=0, lt=180)]


class Screen(Section, frozen=True):
    """The size and distance of the screen, which turn pixels into degrees of visual angle.

    Raw samples need a screen. Tables of fixations or of AOI sequences don't, but their positions then have no known
    unit, and a model that reads those positions serves only such data.

    Attributes:
        size_px: The width and the height. Pixels count from the top left.
        size_mm: The width and the height of the visible picture.
        distance_mm: From the eyes to the screen's centre. If the tracker measures the distance, that is used instead.
        field_of_view_deg: For the scene camera of eye-tracking glasses, in place of the two keys in millimetres. Such a
            study can have no AOIs.
    """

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
