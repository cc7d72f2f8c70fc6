"""What some seconds of a stream say about its rate, gaps, clock, units and corners."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from streamgaze.data import Floats, Samples
from streamgaze.doctor.findings import Finding
from streamgaze.settings.screen import Screen

CORNERS = {"top left": (0, 0), "top right": (1, 0), "bottom right": (1, 1), "bottom left": (0, 1)}
_CORNER_TOLERANCE = 0.12  # of the screen: more than a calibrated tracker's error, less than a display scaled to 125%
_LEAST_GAP_S = 0.02
_AHEAD_S, _LATE_S = 0.025, 0.1
_MOST_DRIFT, _OTHER_UNIT = 0.001, 0.2  # in seconds a second


class Heard(NamedTuple):
    """`arrival_s` is when each sample came, on LSL's clock. `lost` is told from the stream's counter, if it has one."""

    samples: Samples
    arrival_s: Floats
    lost: int = 0

    def gaze_px(self) -> Floats:
        """(n, 2): the mean of the eyes, for the samples that have gaze."""
        eyes = self.eyes_px()
        seen = np.isfinite(eyes.sum(axis=2, keepdims=True))
        has_gaze = seen.sum(axis=0)[:, 0] > 0
        return np.where(seen, eyes, 0).sum(axis=0)[has_gaze] / seen.sum(axis=0)[has_gaze]

    def eyes_px(self) -> Floats:
        """Each eye's positions, as (n_eyes, n_samples, 2)."""
        eyes = (self.samples.x_px, self.samples.y_px), (self.samples.right_x_px, self.samples.right_y_px)
        return np.array([np.column_stack([x, y]) for x, y in eyes if x is not None and y is not None])


def check_timing(heard: Heard, claimed_hz: float, listened_s: float) -> Iterator[Finding]:
    stamped = np.isfinite(heard.samples.time_s)
    time_s, arrival_s = heard.samples.time_s[stamped], heard.arrival_s[stamped]
    if len(time_s) < 10 or np.ptp(time_s) == 0 or np.ptp(arrival_s) == 0:
        text = f"{len(heard.samples)} samples came in {listened_s:g} s, too few or without stamps. Check the tracker."
        yield Finding("Rate", "problem", text)
        return
    yield _rate(time_s, claimed_hz)
    yield _gaps(np.diff(time_s), heard.lost, listened_s - float(np.ptp(arrival_s)))
    yield from _clock(time_s, arrival_s)


def _rate(time_s: Floats, claimed_hz: float) -> Finding:
    rate_hz = (len(time_s) - 1) / np.ptp(time_s)
    text = f"{rate_hz:.1f} Hz; the stream claims {f'{claimed_hz:g} Hz' if claimed_hz else 'no rate'}."
    if claimed_hz and abs(rate_hz / claimed_hz - 1) > 0.05:
        return Finding("Rate", "warning", f"{text} If the claim is right, samples are being lost.")
    return Finding("Rate", "ok", text)


def _gaps(steps_s: Floats, lost: int, silent_s: float) -> Finding:
    gaps_s = steps_s[steps_s > max(3 * np.median(np.abs(steps_s)), _LEAST_GAP_S)]
    backward = int((steps_s < 0).sum())
    text = f"{len(gaps_s)} in the stamps" + (f", the longest {1000 * gaps_s.max():.0f} ms" if len(gaps_s) else "")
    text += f"; {lost} samples lost by the counter; {backward} out of order."
    if silent_s > 1:
        return Finding("Gaps", "problem", f"{text} The stream was also silent for {silent_s:.1f} s. Check the tracker.")
    if lost or backward or gaps_s.sum() > 0.01 * steps_s.sum():
        return Finding("Gaps", "warning", f"{text} Check the cable or network, and close other programs.")
    return Finding("Gaps", "ok", text)


def _clock(time_s: Floats, arrival_s: Floats) -> Iterator[Finding]:
    """A sample can be held up but never hurried, so the youngest samples show the clock."""
    age_s = arrival_s - time_s
    least_s, usual_s, worst_s = np.quantile(age_s, [0, 0.5, 0.99])
    if not -_AHEAD_S < least_s < _LATE_S:
        text = (
            f"Stamps are {abs(least_s):.3f} s {'ahead of' if least_s < 0 else 'behind'} LSL's clock, so they are on "
            "another clock or come late. Have the stream's program stamp with LSL's local_clock()."
        )
        yield Finding("Clock offset", "warning", text)
    else:
        ages = f"{1000 * least_s:.1f} ms at least, median {1000 * usual_s:.1f}, 99th percentile {1000 * worst_s:.1f}"
        yield Finding("Clock offset", "ok", f"Samples arrive after their stamps by {ages}.")
    youngest = [part[np.argmin(age_s[part])] for part in np.array_split(np.arange(len(age_s)), 10)]
    first, second = np.triu_indices(len(youngest), 1)
    apart_s, older_s = (values[youngest][second] - values[youngest][first] for values in (arrival_s, age_s))
    drift = float(np.median(older_s[apart_s > 0] / apart_s[apart_s > 0])) if apart_s.any() else 0.0
    text = f"The stamps {'lose' if drift > 0 else 'gain'} {60_000 * abs(drift):.1f} ms a minute."
    if abs(drift) > _OTHER_UNIT:
        yield Finding("Clock drift", "problem", f"{text} They aren't seconds, or samples are piling up on the way.")
    elif abs(drift) > _MOST_DRIFT:
        yield Finding("Clock drift", "warning", f"{text} The service follows that, but the first trials may not count.")
    else:
        yield Finding("Clock drift", "ok", text)


def check_tracking(heard: Heard) -> Finding:
    seen = np.isfinite(heard.eyes_px().sum(axis=2))
    share = seen.any(axis=0).mean()
    eyes = f" (left eye {seen[0].mean():.0%}, right eye {seen[1].mean():.0%})" if len(seen) == 2 else ""
    text = f"{share:.0%} of the samples have gaze{eyes}."
    if share < 0.8:
        return Finding("Tracking", "warning" if share else "problem", f"{text} Seat someone, and calibrate.")
    return Finding("Tracking", "ok", text)


def check_units(heard: Heard, screen: Screen) -> Iterator[Finding]:
    gaze_px = heard.gaze_px()
    on_screen = (np.abs(gaze_px / screen.size_px - 0.5) < 0.6).all(axis=1).mean()
    advice = "Check units and origin in [source.channels], and size_px in [screen]."
    if np.quantile(np.abs(gaze_px), 0.9) < 2:
        yield Finding("Units", "problem", f"Gaze stays within 2 px of the corner, so it may be normalized. {advice}")
    elif on_screen < 0.5:
        yield Finding("Units", "problem", f"Only {on_screen:.0%} of the gaze is on the screen. {advice}")
    else:
        yield Finding("Units", "ok", f"{on_screen:.0%} of the gaze is on the screen.")


def check_distance(heard: Heard, study_mm: float) -> Iterator[Finding]:
    if (distances_mm := heard.samples.distance_mm) is not None and np.isfinite(distances_mm).any():
        usual_mm = float(np.nanmedian(distances_mm))
        text = f"The eyes are {usual_mm:.0f} mm from the screen, and the study's distance_mm is {study_mm:g}."
        yield Finding("Distance", "ok" if abs(usual_mm / study_mm - 1) < 0.15 else "warning", text)


def check_corners(looks: Mapping[str, Heard], screen: Screen) -> Finding:
    """`looks` has the gaze at each of `CORNERS`."""
    if unseen := [corner for corner, heard in looks.items() if not len(heard.gaze_px())]:
        return Finding("Corners", "problem", f"There was no gaze at the {' and '.join(unseen)}. Adjust the tracker.")
    found = np.array([np.median(looks[corner].gaze_px(), axis=0) for corner in CORNERS]) / screen.size_px
    wanted = np.array([*CORNERS.values()])
    text = ", ".join(f"{corner} ({x:.2f}, {y:.2f})" for corner, (x, y) in zip(CORNERS, found.round(2) + 0, strict=True))
    text = f"As shares of the screen: {text}."
    if np.abs(found - wanted).max() < _CORNER_TOLERANCE:
        return Finding("Corners", "ok", text)
    spread = np.array([np.polyfit(wanted[:, axis], found[:, axis], 1)[0] for axis in (0, 1)])
    if np.abs(found[:, ::-1] - wanted).max() < _CORNER_TOLERANCE:
        cause = "x and y are swapped. Swap them in [source.channels]."
    elif np.ptp(found, axis=0).max() < _CORNER_TOLERANCE:
        cause = "Gaze hardly moved. Check that this is the right tracker, and the units."
    elif spread[1] < 0:
        cause = "Up and down are reversed. Correct origin in [source.channels]."
    elif spread[0] < 0:
        cause = "Left and right are reversed. Check the tracker's set-up of the display."
    elif np.abs(spread - 1).max() > _CORNER_TOLERANCE:
        cause = (
            f"Gaze spans {spread[0]:.0%} of the width and {spread[1]:.0%} of the height. Check size_px in [screen], "
            "the display's scaling, and the tracker's set-up of the display."
        )
    else:
        cause = "Gaze is displaced. Calibrate, and check that the tracker is set up for this screen."
    return Finding("Corners", "problem", f"{text} {cause}")
