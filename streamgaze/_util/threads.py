"""Work that goes on in a thread for as long as a block lasts."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def in_background(work: Callable[[threading.Event], object], daemon: bool = False) -> Iterator[None]:
    """Run `work(stopping)` in a thread. The end of the block sets `stopping`, and waits for `work` to return."""
    stopping = threading.Event()
    thread = threading.Thread(target=work, args=[stopping], name=work.__name__, daemon=daemon)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
