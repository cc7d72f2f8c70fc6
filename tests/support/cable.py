"""A TCP relay on loopback whose connections can die without being closed."""

import selectors
import socket
import threading
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace


@contextmanager
def cable_to(address):
    """Gives an `address` to connect to. After `cut()`, the connections so far stay open and carry nothing."""
    host, port = address.removeprefix("tcp://").split(":")
    done, dead, opened = threading.Event(), set(), []

    def relay():
        while not done.is_set():
            for key, _ in ready.select(0.02):
                with suppress(OSError):
                    if key.data is None:
                        opened.append(near := listener.accept()[0])
                        opened.append(far := socket.create_connection((host, int(port))))
                        ready.register(near, selectors.EVENT_READ, far)
                        ready.register(far, selectors.EVENT_READ, near)
                        continue
                    ready.unregister(key.fileobj)
                    if key.fileobj not in dead and (data := key.fileobj.recv(1 << 16)):
                        key.data.sendall(data)
                        ready.register(key.fileobj, selectors.EVENT_READ, key.data)

    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        ready = stack.enter_context(selectors.DefaultSelector())
        ready.register(listener, selectors.EVENT_READ)
        stack.callback(lambda: [each.close() for each in opened])
        (thread := threading.Thread(target=relay)).start()
        stack.callback(thread.join)
        stack.callback(done.set)
        yield SimpleNamespace(address=f"tcp://127.0.0.1:{listener.getsockname()[1]}", cut=lambda: dead.update(opened))
