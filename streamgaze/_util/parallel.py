"""Long work on all cores, with a progress bar where there is a terminal."""

import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import Progress

Result = TypeVar("Result")

_WORTH_WORKERS_S = 6.0  # each worker spends a second or two on imports


def in_parallel(work: Callable[..., Result], jobs: Iterable[tuple[Any, ...]], description: str) -> list[Result]:
    """`work(*job)` for each job, in order. Jobs run here until their pace shows that workers would pay."""
    jobs = list(jobs)
    results: list[Result] = []
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(description, total=len(jobs))
        began_s = time.perf_counter()
        for done, job in enumerate(jobs, 1):
            results.append(work(*job))
            progress.advance(bar)
            if (time.perf_counter() - began_s) / done * (len(jobs) - done) > _WORTH_WORKERS_S:
                break
        if rest := jobs[len(results) :]:
            for result in Parallel(n_jobs=-1, return_as="generator")(delayed(work)(*job) for job in rest):
                results.append(result)
                progress.advance(bar)
    return results
