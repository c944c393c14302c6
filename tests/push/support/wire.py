"""Remote write 1.0, decoded without any of nodelag's code."""

import struct
from collections import defaultdict

import snappy

from .servers import series_key

STALE = "stale"
STALE_BITS = struct.pack("<Q", 0x7ff0000000000002)


def varint(data, at):
    number = shift = 0
    while True:
        number |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return number, at


def fields(data):
    """A protobuf message: the values of each field number, in order."""
    found, at = defaultdict(list), 0
    while at < len(data):
        key, at = varint(data, at)
        if key & 7 == 0:
            value, at = varint(data, at)
        else:
            assert key & 7 in (1, 2)
            length, at = (8, at) if key & 7 == 1 else varint(data, at)
            value, at = data[at:at + length], at + length
        found[key >> 3].append(value)
    assert at == len(data)
    return found


def sample(message):
    [bits], [milliseconds] = message[1] or [bytes(8)], message[2]
    return milliseconds, STALE if bits == STALE_BITS else struct.unpack("<d", bits)[0]


def time_series(request):
    """([(label, value)], [(milliseconds, value)]) for each, all in the order sent."""
    for series in map(fields, fields(snappy.uncompress(request.body))[1]):
        labels = [tuple(b"".join(label[number]).decode() for number in (1, 2))
                  for label in map(fields, series[1])]
        yield labels, [sample(fields(message)) for message in series[2]]


def written(requests):
    """{series: [(milliseconds, value)]}, repeats and all."""
    all_series = defaultdict(list)
    for request in list(requests):
        for labels, samples in time_series(request):
            all_series[series_key(dict(labels)["__name__"], dict(labels))] += samples
    return all_series
