"""The earlier strategy model whose names new clusters keep: the one that is named, or the one being replaced."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from streamgaze.data import TrialData
from streamgaze.errors import ModelError
from streamgaze.models.file import load_model
from streamgaze.models.strategy import StrategyModel, default_names
from streamgaze.results import Training

if TYPE_CHECKING:
    from streamgaze.training.strategy import Strategies


@dataclass
class Earlier:
    """`replaced` is what the output file held as training began."""

    path: Path | None = None
    model: StrategyModel | None = None
    replaced: StrategyModel | None = None

    @classmethod
    def of(cls, like: Path | str | None, out: Path | str | None, n_clusters: int | None, given: list[str]) -> "Earlier":
        replaced = _in(Path(out)) if out else None
        if like:
            if not isinstance(model := load_model(like), StrategyModel):
                raise ModelError(f"{like} is a model of {model.kind}. --like takes a strategy model.")
            return cls(Path(like), model, replaced)
        if out and replaced and _is_worth_matching(replaced, n_clusters, given):
            return cls(Path(out), replaced, replaced)
        return cls(replaced=replaced)

    @contextmanager
    def matching(self) -> Iterator[StrategyModel | None]:
        """The model, for training that stops if it doesn't match."""
        from streamgaze.training.strategy.names import NoMatchError

        try:
            yield self.model
        except NoMatchError as error:
            raise NoMatchError(
                f"The clusters don't match those of {self.path}, so a trigger could aim at the wrong one. {error} "
                "Nothing was written. To start afresh, train to a new --out without --like, and name its clusters."
            ) from None

    def account_in(self, result: Training, fitted: "Strategies", trials: list[TrialData]) -> None:
        """Have the result say how its clusters got their names, and refuse to replace a model that it doesn't match."""
        from streamgaze.training.strategy.names import NoMatchError, check_names_hold

        if self.path:
            result.findings.append(f"The clusters match those of {self.path}, and have their order.")
        elif fitted.names:
            result.findings.append("The names went to the clusters by size. Check them in the report.")
        elif self.replaced and self.replaced.validation.reliable:
            result.findings.append("These clusters are numbered afresh, so check any trigger that names one.")

        def check_replaces(path: Path) -> None:
            model = _in(path)
            if model in (None, result.model, self.model, self.replaced):
                return
            if model and _is_worth_matching(model, fitted.n_clusters, list(fitted.given)):
                placed = [trial for trial, label in zip(trials, fitted.labels_, strict=True) if label >= 0]
                try:
                    check_names_hold(model, result.model.labels, placed, fitted.labels_[fitted.labels_ >= 0])
                except NoMatchError as error:
                    raise NoMatchError(
                        f"This model can't replace {path}. {error} Train with like={str(path)!r}, or save it elsewhere."
                    ) from None

        result.check_replaces = check_replaces


def _in(path: Path) -> StrategyModel | None:
    """A damaged model has no names to keep, and training it again is the way out."""
    try:
        model = load_model(path)
    except ModelError:
        return None
    return model if isinstance(model, StrategyModel) else None


def _is_worth_matching(model: StrategyModel, n_clusters: int | None, given: list[str]) -> bool:
    """Unless it was never named, and either no trigger can have fired on it or other clusters are asked for."""
    if set(model.labels) != set(default_names(len(model.labels))):
        return True
    return model.validation.reliable and n_clusters in (None, len(model.labels)) and set(given) == set(model.given)
