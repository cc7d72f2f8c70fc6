"""A check's outcome, and the report that is made of them."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Verdict = Literal["ok", "warning", "problem", "skipped"]


class Finding(NamedTuple):
    """`text` is only our own words and numbers, so it may be shared.

    `detail` may hold paths, or the names of people, machines and streams, so it is only ever shown on the terminal.
    """

    topic: str
    verdict: Verdict
    text: str
    detail: str = ""

    def line(self) -> str:
        return f"{self.verdict:8}{self.topic}: {self.text}"


def failure(topic: str, text: str, error: Exception) -> Finding:
    return Finding(topic, "problem", f"{text} ({type(error).__name__}).", str(error))


def report(findings: Iterable[Finding]) -> str:
    return "streamgaze doctor\n\n" + "".join(f"{finding.line()}\n" for finding in findings)
