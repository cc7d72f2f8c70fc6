"""Gazepoint GP3 and GP3 HD, through Gazepoint Control's Open Gaze API."""

import re
from contextlib import closing
from math import isfinite, nan

import click

from streamgaze_drivers.clocks import ArrivalClock
from streamgaze_drivers.lines import Lines
from streamgaze_drivers.runner import Link, driver

# Channels by the flag that vouches for them, and the factor to our unit. FPOG is filtered, so it is left alone.
_FIELDS = {
    f"{eye}_{channel}": (f"{letter}{field}", f"{letter}{flag}", factor)
    for eye, letter in (("left", "L"), ("right", "R"))
    for channel, field, flag, factor in (
        ("x", "POGX", "POGV", 1),
        ("y", "POGY", "POGV", 1),
        ("pupil", "PMM", "PMMV", 1),
        *((f"eye_{axis}", f"EYE{axis.upper()}", "PUPILV", 1000) for axis in "xyz"),
    )
}
_ENABLED = ("COUNTER", "TIME", "POG_LEFT", "POG_RIGHT", "PUPILMM", "EYE_LEFT", "EYE_RIGHT", "DATA")
_ATTRIBUTE = re.compile(r'\b(\w+) ?="([^"]*)"')  # not an XML parser: Control sometimes leaves out spaces


@driver
@click.option("--host", default="127.0.0.1", help="The machine that runs Gazepoint Control.")
@click.option("--port", default=4242, type=click.IntRange(1, 65535))
def gazepoint(link: Link, host: str, port: int) -> None:
    """Gazepoint GP3, through Gazepoint Control."""
    with closing(Lines("Gazepoint Control", host, port)) as server:
        for name in "PRODUCT_ID", "SERIAL_ID":
            server.send(f'<GET ID="{name}" />'.encode())
        for name in _ENABLED:
            server.send(f'<SET ID="ENABLE_SEND_{name}" STATE="1" />'.encode())
        answers: dict[str, dict[str, str]] = {"PRODUCT_ID": {}, "SERIAL_ID": {}}
        outlet, clock, last_count = None, ArrivalClock(), None
        for line, arrival_s in server.read():
            fields = dict(_ATTRIBUTE.findall(line.decode("latin-1")))
            if b"<REC" not in line:
                if (name := fields.get("ID", "")) in answers:
                    answers[name] = fields
                elif b"<NACK" in line:
                    link.note(f"Gazepoint Control refused {name}. Update it to get those data.")
                continue
            if outlet is None:
                rate = answers["PRODUCT_ID"].get("RATE", "").strip()
                outlet = link.open(
                    unit="normalized",
                    channels=(*_FIELDS, "device_time"),
                    rate_hz=float(rate) if rate.isdecimal() else 0.0,
                    manufacturer="Gazepoint",
                    model=answers["PRODUCT_ID"].get("VALUE", ""),
                    serial=answers["SERIAL_ID"].get("VALUE", "").strip(),
                )
            try:
                count, values = int(fields["CNT"]), _values(fields)
            except (KeyError, ValueError):
                link.note("Gazepoint Control sent a record that can't be read. It counts as lost.")
                continue
            if last_count is not None and count > last_count + 1:
                outlet.skip(count - last_count - 1)
            last_count = count
            outlet.push(values, clock.stamp(values[-1], arrival_s))


def _values(fields: dict[str, str]) -> list[float]:
    device_s = float(fields["TIME"])
    if not isfinite(device_s) or "RPOGV" not in fields:
        raise ValueError("cut short")
    values = (float(fields[key]) * factor if fields.get(flag) == "1" else nan for key, flag, factor in _FIELDS.values())
    return [*values, device_s]
