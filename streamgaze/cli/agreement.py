"""`streamgaze agreement`."""

from pathlib import Path

import click

from streamgaze.cli._options import EXISTING_FILE


@click.command()
@click.argument("first", type=EXISTING_FILE)
@click.argument("second", type=EXISTING_FILE)
def agreement(first: Path, second: Path) -> None:
    """Say how well two groupings of the participants agree.

    Each is a table of labels, or the --table of `train learners` or `train strategy`.
    """
    from streamgaze.features import partitions
    from streamgaze.formats.tables.partitions import read_partition
    from streamgaze.record.near_names import near_matches, some

    one, other = read_partition(first), read_partition(second)
    if lone := one.keys() ^ other.keys():
        near = near_matches(one.keys() - other.keys(), other.keys() - one.keys())
        click.echo(f"Left out for being in only one of the tables: {some(lone)}.{near}", err=True)
    found = partitions.agreement(one, other)
    click.echo(
        f"Participants in both      {found.n}\n"
        f"Rand index                {found.rand:.3f}\n"
        f"Adjusted Rand index       {found.adjusted_rand:.3f}\n"
        f"Jaccard index             {found.jaccard:.3f}\n"
        f"Variation of information  {found.variation_nats:.3f} nats"
    )
