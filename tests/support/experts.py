"""A small reference, written by hand, for the AOIs of `scripted`."""

from streamgaze.models.reference import PlaceNorm, ReferenceModel, ReferenceValidation, Step, StimulusNorm

PLACES = [
    PlaceNorm("a", 1.0, 1.0, 0.1, 0.2, 0.5),
    PlaceNorm("b", 0.9, 1.0, 0.8, 0.4, 1.0),
    PlaceNorm("c", 0.8, 1.0, 1.5, 0.4, 2.0),
]
SCANPATH = [Step(0.1, 0.3, 310, 290, "a"), Step(0.5, 0.2, 700, 900, None), Step(0.8, 0.3, 920, 310, "b")]


def reference(places=PLACES, regions=(), scanpath=SCANPATH, reliable=True, size_px=(1920, 1080)):
    """On the stimulus `scan`, a is due at 0.5 s, b at 1 s and c at 2 s."""
    stimuli = {"scan": StimulusNorm(8, places, list(regions), scanpath)}
    validation = ReferenceValidation(reliable=reliable)
    return ReferenceModel(labels=["expert"], validation=validation, share=0.75, stimuli=stimuli, size_px=size_px)
