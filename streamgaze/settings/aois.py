"""[aois]: areas of interest, as a study file, an AOI file or a task gives them."""

from typing import Annotated, Literal

from msgspec import Meta

from streamgaze.settings.base import Coordinate, NonNegative, Positive, Section

MAX_AOIS = 1_000_000
_Cells = Annotated[int, Meta(ge=1, le=100)]


class Aoi(Section, frozen=True):
    """One area of interest. A script makes one with `from streamgaze.client import Aoi`.

    Attributes:
        name: Several shapes with one name are one AOI.
        x_px, y_px: The top left corner of its box. A box includes its left and top edges, and not the other two.
        width_px, height_px: The size of its box.
        shape: A grid stands for its cells, which are named `name_row_column`, counting from 1.
        points_px: A polygon's corners, as `[[x, y], ...]`, in place of the box.
        rows, columns: Those of a grid, up to 100 each.
        stimulus: The stimulus that it belongs to. Without one, it belongs to every stimulus and to the time between
            trials.
        role: What models call it, so that one model serves many stimuli. It defaults to the name.
        group: The group that it belongs to. Toggles are counted between groups.
        time_s: Makes this a key frame of a moving AOI, at this time after the trial's start. See docs/moving-aois.md.
        visible: Whether the AOI exists from this key frame on.
    """

    name: Annotated[str, Meta(min_length=1)]
    x_px: Coordinate = 0.0
    y_px: Coordinate = 0.0
    width_px: NonNegative = 0.0
    height_px: NonNegative = 0.0
    shape: Literal["rectangle", "ellipse", "polygon", "grid"] = "rectangle"
    points_px: tuple[tuple[Coordinate, Coordinate], ...] = ()
    rows: _Cells = 1
    columns: _Cells = 1
    stimulus: str | None = None
    role: str | None = None
    group: str | None = None
    time_s: NonNegative | None = None
    visible: bool = True

    def __post_init__(self) -> None:
        if self.shape == "polygon":
            if len(self.points_px) < 3:
                raise ValueError(f"the polygon {self.name!r} needs three or more points_px")
        elif self.points_px:
            raise ValueError(f'{self.name!r} has points_px, so give it shape = "polygon"')
        elif not (self.width_px > 0 and self.height_px > 0):
            raise ValueError(f"{self.name!r} needs a width and a height above 0")


class AoiSettings(Section, frozen=True):
    """The study's areas of interest. docs/aois.md explains them.

    Attributes:
        file: An AOI file, or a list of them.
        area: AOIs that are written in the study file, each as a section `[[aois.area]]`.
        from_task: The names of the AOIs that the task will set, so that models and triggers can be checked at start-up.
        roles, groups: Each role or group with the names of its AOIs, as in `{ answer = ["option*"] }`. `*` and `?` are
            wildcards.
        margin_deg: A fixation this close to an AOI counts as in it.
        nearest_deg: A fixation outside all AOIs goes to the nearest one within this distance.
        window_s: The length of the sliding window over which live measures are taken.
    """

    file: str | list[str] = []
    area: list[Aoi] = []
    from_task: list[str] = []
    roles: dict[str, list[str]] = {}
    groups: dict[str, list[str]] = {}
    margin_deg: NonNegative = 0.0
    nearest_deg: NonNegative = 0.0
    window_s: Positive = 10.0

    @property
    def files(self) -> list[str]:
        return [self.file] if isinstance(self.file, str) else self.file
