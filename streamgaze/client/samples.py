"""The samples that a client has received and the task hasn't taken."""

from collections.abc import Callable

from streamgaze.protocol import Sample, SampleBlock

MAX_UNREAD_SAMPLES = 240_000  # two minutes at 2000 Hz


class UnreadSamples:
    """`on_missed` gets the words for each gap."""

    def __init__(self, on_missed: Callable[[str], None]) -> None:
        self.samples: list[Sample] = []
        self.missed = 0
        self._on_missed = on_missed
        self._next: int | None = None

    def add(self, block: SampleBlock) -> None:
        if block.first != self._next and self._next is not None:
            self._miss(block.first - self._next)
        self._next = block.first + len(block.samples)
        self.samples += block.samples
        if len(self.samples) > MAX_UNREAD_SAMPLES:
            del self.samples[: MAX_UNREAD_SAMPLES // 2]
            self._miss(MAX_UNREAD_SAMPLES // 2)

    def take(self) -> list[Sample]:
        samples, self.samples = self.samples, []
        return samples

    def restart(self) -> None:
        """Another run of the service numbers them afresh."""
        self._next = None

    def _miss(self, count: int) -> None:
        self.missed += count
        self._on_missed(f"{count:,} samples were missed. Take them more often; the recording has them all.")
