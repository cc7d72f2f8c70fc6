"""Model files: versioned JSON that is checked when it is read, and the test of whether a model fits a study.

Beside the method's own arrays, a file has `format` ("streamgaze-model"), `version`, `kind`, `method`, `labels` and
`validation`. `roles`, `detector`, `geometry` and `sizes` say which studies it fits. `checks` holds a few inputs with
the outputs that they gave when the file was saved, and loading refuses a model that now gives others. `checksum` is the
SHA-256 of the rest, so that an edited or damaged file is noticed; it is no signature. Models of version 1 still load,
but don't notice odd gaze or another size until they are trained again.
"""

import hashlib
import json
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from streamgaze._util.output import written_whole
from streamgaze._util.words import first_few
from streamgaze.errors import ModelError, ModelMismatchError
from streamgaze.models.base import Model
from streamgaze.models.registry import REGISTRY
from streamgaze.settings.detector import DetectorSettings
from streamgaze.settings.screen import Screen

FORMAT = "streamgaze-model"
VERSION = 2
MAX_BYTES = 200_000_000

_LARGE_CHARS = 10_000_000  # decoding so large a file that is no model could fill the memory
_WAY_OUT = "Restore it from a copy, or train it again."


def model_to_json(model: Model) -> str:
    """The model's file, with one top-level key to a line."""
    checks = [{"input": given, "output": model.check_output(given)} for given in model.check_inputs()]
    fields = {"format": FORMAT, "version": VERSION, "kind": model.kind, **msgspec.to_builtins(model), "checks": checks}
    fields = msgspec.json.decode(msgspec.json.encode(fields))  # as a reader will see it: NaN is null, keys are text
    fields["checksum"] = _checksum(fields)
    lines = (f'  "{key}": {msgspec.json.encode(value).decode()}' for key, value in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def model_from_json(text: str, name: str) -> Model:
    """Read a model's file. `name` is what an error calls it."""
    fields = _opened(text, name)
    method = REGISTRY.get(str(fields.get("method")))
    if method is None:
        raise ModelError(f"{name} uses the method {fields.get('method')!r}, which is unknown here. Upgrade streamgaze.")
    try:
        checks = fields.pop("checks")
        model_class = method.model_class()
        model = msgspec.convert(model_class.migrated(fields), model_class)
        agrees = all(_close(model.check_output(check["input"]), check["output"]) for check in checks)
    except (ValueError, TypeError, LookupError, ArithmeticError, msgspec.ValidationError) as error:
        raise ModelError(f"{name} is damaged: {error}. {_WAY_OUT}") from error
    if not agrees:
        raise ModelError(f"{name} no longer gives the scores that it gave when it was saved. {_WAY_OUT}")
    return model


def load_model(path: Path | str) -> Model:
    """Read a model's file, and check that it still gives the scores that it gave when it was saved.

    Args:
        path: A JSON file that training wrote.

    Example:
        >>> import streamgaze as sg
        >>> sorted(sg.load_model("strategy.json").labels)
        ['constructive', 'elimination']
    """
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(f"{path} is over {MAX_BYTES // 10**6} MB, which no model is. Check the path.")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise ModelError(f"Can't read the model {path}: {error.strerror}. Check the path, or train it.") from error
    return model_from_json(text, str(path))


def kind_of(path: Path) -> str | None:
    """The kind of model in a file, if there is one. It is found even in a file that is damaged or too new to load."""
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        return None
    found = re.search(rb'"kind":\s*"(\w+)"', path.read_bytes())
    return found[1].decode() if found else None


def save_model(model: Model, path: Path | str) -> None:
    text = model_to_json(model)
    model_from_json(text, "The new model")  # never leave a file that can't be loaded
    with written_whole(Path(path)) as draft:
        draft.write_text(text, encoding="utf-8")


def renamed(model: Model, names: dict[str, str]) -> Model:
    """The same model, with some of its clusters' names changed from a key of `names` to its value."""
    if model.kind not in ("strategy", "learners"):
        raise ModelError("This model's labels are those of its training data. Change them there, and train it again.")
    if unknown := [old for old in names if old not in model.labels]:
        raise ModelError(f"The model has no cluster {unknown[0]!r}. Its clusters are: {', '.join(model.labels)}.")
    labels = [names.get(label, label) for label in model.labels]
    if not all(labels) or len(set(labels)) < len(labels):
        raise ModelError("Each cluster needs a name of its own, and none may be empty.")
    return msgspec.structs.replace(model, labels=labels)


def check_fit(
    model: Model, name: str, roles: list[str], screen: Screen | None, detector: DetectorSettings | None
) -> None:
    """Refuse a model that would be scored on other features than it was trained on.

    `roles` is empty when the data or the task brings its own AOIs, and `detector` is None when nothing is detected.
    """
    if roles and (absent := sorted(set(model.roles) - set(roles))):
        others = sorted(set(roles) - set(model.roles))
        raise ModelMismatchError(
            f"The model {name} was trained on AOIs that this study lacks: {first_few(absent)}. "
            + (f"The study has these instead: {first_few(others)}. " if others else "")
            + "Give the study's AOIs those roles under [aois.roles], or train the model on this study."
        )
    if model.uses_positions and model.geometry and screen is None:
        raise ModelMismatchError(f"The model {name} was trained on degrees of visual angle. Give the study a [screen].")
    if model.uses_positions and not model.geometry and screen is not None:
        raise ModelMismatchError(
            f"The model {name} was trained on positions of no known unit, so it serves only data without a screen. "
            "Train it again with a study that has a [screen]."
        )
    if misfit := model.misfit(screen):
        raise ModelMismatchError(f"The model {name} {misfit}. Train it on recordings from this screen.")
    if model.detector is not None and detector is not None and model.detector.resolved() != detector.resolved():
        trained, given = model.detector.resolved(), detector.resolved()
        changes = [f"{key} = {value!r}, not {given[key]!r}" for key, value in trained.items() if value != given[key]]
        raise ModelMismatchError(
            f"The model {name} was trained on fixations detected with {'; '.join(changes)}. "
            "Use the same [detector] settings, or train the model on this study."
        )


def _opened(text: str, name: str) -> dict[str, Any]:
    """The file's fields, once its format, version and checksum have passed."""
    try:
        fields = msgspec.json.decode(text) if len(text) < _LARGE_CHARS or FORMAT in text else None
    except (msgspec.DecodeError, RecursionError) as error:
        raise ModelError(f"{name} is not a model, or is damaged: {error}. {_WAY_OUT}") from error
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ModelError(f"{name} is not a streamgaze model. `streamgaze train` makes one.")
    if isinstance(version := fields.get("version"), int) and version > VERSION:
        raise ModelError(f"{name} has format version {version}, and this release reads {VERSION}. Upgrade streamgaze.")
    if fields.pop("checksum", None) != _checksum(fields):
        raise ModelError(
            f"{name} was altered or damaged after it was saved. {_WAY_OUT} To change its labels, use "
            "`streamgaze train rename` on the original."
        )
    return {key: value for key, value in fields.items() if key not in ("format", "version", "kind")}


def _checksum(fields: dict[str, Any]) -> str:
    """Of the content, so that indentation, line ends and the order of keys don't matter."""
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


def _close(found: Iterable[float], kept: Iterable[float]) -> bool:
    return all(math.isclose(a, b, abs_tol=1e-6) for a, b in zip(found, kept, strict=True))
