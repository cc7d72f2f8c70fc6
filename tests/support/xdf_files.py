"""XDF as another recorder writes it, built from the specification without the product's code."""

import struct


def stream_xml(name, kind, labels, channel_format="double64", rate_hz=0, unit="pixels"):
    types = {"x": "ScreenX", "y": "ScreenY"}
    channels = "".join(
        f"<channel><label>{label}</label><type>{types.get(label, '')}</type><unit>{unit}</unit></channel>"
        for label in labels
    )
    return (
        f"<?xml version='1.0'?><info><name>{name}</name><type>{kind}</type><source_id>{name}-id</source_id>"
        f"<channel_count>{len(labels)}</channel_count><nominal_srate>{rate_hz}</nominal_srate>"
        f"<channel_format>{channel_format}</channel_format><desc><channels>{channels}</channels></desc></info>"
    )


def _chunk(tag, content):
    return struct.pack("<BQH", 8, len(content) + 2, tag) + content


def header(stream, xml):
    return _chunk(2, struct.pack("<I", stream) + xml.encode())


def samples(stream, rows, code="d"):
    """Rows are (stamp or None, value, ...)."""
    content = struct.pack("<IBI", stream, 4, len(rows))
    for stamp, *values in rows:
        content += b"\0" if stamp is None else struct.pack("<Bd", 8, stamp)
        for value in values:
            is_text = isinstance(value, str)
            content += bytes([1, len(value.encode())]) + value.encode() if is_text else struct.pack(f"<{code}", value)
    return _chunk(3, content)


def offset(stream, time_s, offset_s):
    return _chunk(4, struct.pack("<Idd", stream, time_s, offset_s))


def write_xdf(path, *chunks):
    path.write_bytes(b"XDF:" + _chunk(1, b"<info><version>1.0</version></info>") + b"".join(chunks))
    return path
