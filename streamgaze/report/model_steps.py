"""What to do next with a trained model."""

CONFOUNDED = [
    "See whose data is worse, with `streamgaze analyze` on the same files.",
    "Record everyone on the same equipment, or leave out those whose data is worst, and try again.",
]


def steps_to_use(condition: str) -> list[str]:
    """`condition` is an example of a trigger's, for a model that the study calls `NAME`."""
    return [
        "List the model under `[models]` in the study file, with a name of your choice.",
        f"To act on it during a trial, add a trigger such as `when = {{ {condition} }}`.",
        "Run `streamgaze analyze` with that study on recordings that were not trained on, to see when it would fire.",
    ]


def steps_to_improve(confound: object, *others: str) -> list[str]:
    """The next steps for a model that can't be relied on."""
    if confound:
        return CONFOUNDED
    return [
        "Check the AOIs against the heat maps that `streamgaze analyze` draws from the same files.",
        *others,
        "Record more participants, and train again. Don't base a trigger on this model.",
    ]
