"""Who may connect: this machine freely, and others with the service's key."""

import ipaddress
import os
from pathlib import Path

import click
import zmq
from zmq.utils import z85

from streamgaze.errors import ServiceError


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def needs_key(address: str) -> bool:
    scheme, _, rest = address.partition("://")
    return scheme == "tcp" and not is_loopback(rest.rpartition(":")[0])


def from_this_machine(address: str) -> str:
    """Where a program beside the service finds it."""
    return address.replace("//*:", "//127.0.0.1:").replace("//0.0.0.0:", "//127.0.0.1:")


def secret_key() -> bytes:
    """This user's CURVE secret, made at first need and kept, so that clients' keys outlive a restart."""
    path = Path(click.get_app_dir("streamgaze")) / "service.secret"
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(zmq.curve_keypair()[1])
        secret = path.read_bytes()
        zmq.curve_public(secret)
    except (OSError, ValueError, zmq.ZMQError) as error:
        raise ServiceError(f"Can't use the key in {path}: {error}. Delete the file, and a new one is made.") from error
    return secret


def client_key() -> str:
    """What a client must know. CURVE never sends it, so only those who were told can connect."""
    return z85.decode(zmq.curve_public(secret_key())).hex()
