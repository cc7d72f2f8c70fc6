"""Training a model of a skill that is a number."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from streamgaze.arguments import Data, Out, Seed, StudyLike, checked

if TYPE_CHECKING:
    from streamgaze.results import Training


@checked
def train_skill(
    data: Data,
    study: StudyLike = None,
    *,
    labels: Data,
    column: str | None = None,
    regions: str | int | None = None,
    length: bool = True,
    folds: Annotated[int, Meta(ge=2)] = 5,
    repeats: Annotated[int, Meta(ge=1, le=1000)] | None = None,
    permutations: Annotated[int, Meta(ge=19, le=10_000)] | None = None,
    out: Out = None,
    seed: Seed = 0,
) -> "Training":
    """Learn to estimate a number, such as years of practice or a test score, and test that on people left out.

    The result's table `participants` has each person's estimate and interval, from models that had not seen them.

    Args:
        data: Recordings: a file, a folder, a polars or pandas table, or a list of those.
        study: A study, or its file, with the screen and the AOIs.
        labels: A table of participant and their skill.
        column: Which of its columns holds the skill; needed only if several hold numbers.
        regions: Learn regions if there are no AOIs (auto, the default), in their place (learn), never (none), or
            this many for each stimulus.
        length: Whether a complete trial's length counts. Turn it off if trials will end otherwise than in training.
        folds: How many parts the participants are split into. As many as there are people leaves one out.
        repeats: How often to deal the folds. By default, until the verdict no longer hangs on the seed.
        permutations: For an exact test, repeat the whole validation this often on shuffled skills.
        out: A JSON file to save the model to. Its report goes beside it.
        seed: Makes the random choices repeatable.

    Example:
        >>> import streamgaze as sg
        >>> result = sg.train_skill("pilot.csv", "study.toml", labels="labels.csv", column="test_score")
        >>> result["participants"].columns
        ['participant', 'skill', 'value', 'low', 'high']
        >>> result.save("my-skill.json")
    """
    from streamgaze.analysis.collect import collect
    from streamgaze.analysis.sources import warn
    from streamgaze.formats.tables.skills import read_skills
    from streamgaze.results import Training, check_model_path
    from streamgaze.training.expertise.labels import labelled

    check_model_path(out, kind="skill")
    name, skill_of = read_skills(labels, column)
    collected = collect(data, study, labels, measures=True)
    trials, y, notes = labelled(collected.viewings, skill_of, set(collected.left_out["participant"]))
    warn(notes)

    from streamgaze.report.expertise.skill import finding, skill_page
    from streamgaze.training.skill import SkillEstimator
    from streamgaze.training.skill.validation import train

    estimator = SkillEstimator(name, length, random_state=seed)
    if regions is not None:
        estimator.set_params(regions=regions)
    trained = train(estimator, trials, y, folds, permutations or 0, seed, repeats)
    draw = partial(skill_page, trained, notes)
    result = Training(model=trained.model, tables={"participants": trained.participant_table()}, draw=draw)
    result.findings, result.warnings = finding(trained), notes
    collected.account_in(result)
    if out:
        result.save(out)
    return result
