"""Tables that put participants in groups: labels, learner profiles, or the strategy cluster of each trial."""

from collections import Counter, defaultdict

from streamgaze.errors import FileFormatError
from streamgaze.formats.tables import read_labels
from streamgaze.formats.tables.blocks import Table
from streamgaze.formats.text import Source


def read_partition(source: Source) -> dict[str, str]:
    """Each participant's `label`; or, in a table with a `cluster` for each trial, their most frequent one."""
    table = Table(source)
    header = next((header for header in table.headers() if {"participant", "cluster"} <= set(header.keys)), None)
    if header is None:
        return read_labels(source)
    columns = {name: header.keys.index(name) for name in ("participant", "cluster")}
    clusters: dict[str, Counter[str]] = defaultdict(Counter)
    for block in table.blocks(header, columns):
        rows = table.filled(block, header, columns)
        for participant, cluster in zip(table.names(rows, "participant"), table.names(rows, "cluster"), strict=True):
            if participant and cluster:
                clusters[participant][cluster] += 1
    if not clusters:
        raise FileFormatError(f"{table.path} puts nobody in a cluster. Give it a row for each trial or participant.")
    return {participant: max(sorted(counts), key=counts.__getitem__) for participant, counts in clusters.items()}
