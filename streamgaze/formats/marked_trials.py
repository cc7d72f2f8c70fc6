"""What a file's messages say of its trials besides their times: their variables, and which were never finished."""

from msgspec.structs import replace

from streamgaze.commands import Command, EndTrial, MarkTrial, SetVariables, StartTrial
from streamgaze.record.variables import MAX_VARIABLES, Value


def with_variables(commands: list[Command], keep_times: bool = False) -> list[Command]:
    """Give each start the variables of its trial, wherever the experiment logged them.

    Most log them during or after the trial. A variable that comes before the first start and never after the last is
    logged ahead, and holds until it changes. With `keep_times`, one that is set within its trial changes only then.
    """
    logged: list[dict[str, Value]] = [{}]
    for command in commands:
        if isinstance(command, StartTrial):
            logged.append({})
        elif isinstance(command, SetVariables):
            logged[-1] |= command.variables
    ahead = logged[0].keys() - logged[-1].keys()
    held: dict[str, Value] = {}
    placed: list[Command] = []
    start, running = None, False
    for command in commands:
        if isinstance(command, SetVariables):
            own = {name: value for name, value in command.variables.items() if name not in ahead}
            held |= {name: value for name, value in command.variables.items() if name in ahead or start is None}
            if running and keep_times:
                placed.append(replace(command, variables=own))
            elif start is not None:
                start.variables = _limited(start.variables | own)
            continue
        if isinstance(command, StartTrial):
            start = command = replace(command, variables=_limited(held | command.variables))
            held = {name: value for name, value in held.items() if name in ahead}
        running = isinstance(command, StartTrial) or (running and not isinstance(command, EndTrial))
        placed.append(command)
    return placed


def with_unfinished_marked(commands: list[Command]) -> list[Command]:
    """Where most trials are given an end, one without was abandoned, or interrupted if it is the last."""
    bounds = [command for command in commands if isinstance(command, StartTrial | EndTrial)]
    starts = [
        (start, after) for start, after in zip(bounds, [*bounds[1:], None], strict=False) if type(start) is StartTrial
    ]
    unended = {
        id(start): after for start, after in starts if not isinstance(after, EndTrial) and not _doubled(start, after)
    }
    if 2 * len(unended) >= len(starts):
        return commands
    marked: list[Command] = []
    for command in commands:
        marked.append(command)
        if isinstance(command, StartTrial) and id(command) in unended:
            after = unended[id(command)]
            marked.append(MarkTrial(command.time_s, "abandoned" if after else "interrupted"))
            if isinstance(after, StartTrial) and command.trial and after.trial == command.trial:
                after.resumed = True
    return marked


def _doubled(start: Command, after: Command | None) -> bool:
    return after is not None and after.time_s - start.time_s < 0.1


def _limited(variables: dict[str, Value]) -> dict[str, Value]:
    return variables if len(variables) <= MAX_VARIABLES else dict(list(variables.items())[:MAX_VARIABLES])
