"""Reads and writes a store's files, from the format's documents and not from the product's code."""

import gzip
import re
from collections import Counter, defaultdict, namedtuple
from datetime import datetime, timezone

NAME = re.compile(r"(\d{8}T\d{6}\.\d{3})Z-(\d+)ms\.pb\.gz")
SECOND = 10**9

Sample = namedtuple("Sample", "frames values labels")


def read_varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def read_fields(data):
    fields, at = defaultdict(list), 0
    while at < len(data):
        tag, at = read_varint(data, at)
        value, at = read_varint(data, at)
        assert tag >> 3 and tag & 7 in (0, 2), f"bad tag {tag}"
        if tag & 7 == 2:
            value, at = data[at:at + value], at + value
        fields[tag >> 3].append(value)
    assert at == len(data), "a field is cut short"
    return fields


def read_packed(chunks):
    for chunk in chunks:
        at = 0
        while at < len(chunk):
            value, at = read_varint(chunk, at)
            yield value


def last(fields, number):
    return fields[number][-1] if fields[number] else 0


def by_id(messages):
    table = {last(fields, 1): fields for fields in map(read_fields, messages)}
    assert len(table) == len(messages) and 0 not in table, "an ID is zero or repeated"
    return table


class Pprof:
    """A gzipped profile.proto. Any reference that leads nowhere raises."""

    def __init__(self, packed):
        data = gzip.decompress(packed)
        top = read_fields(data)
        self.strings = [text.decode() for text in top[6]]
        assert self.strings[0] == ""
        self.size, self.start, self.duration = len(data), last(top, 9), last(top, 10)
        self.types = [self.pair(message) for message in top[1]]
        self.period_type, self.period = self.pair(top[11][-1]), last(top, 12)
        mappings, functions = by_id(top[3]), by_id(top[5])
        self.locations = {}
        for identity, fields in by_id(top[4]).items():
            assert last(fields, 2) in (0, *mappings)
            lines = [functions[last(read_fields(line), 1)] for line in fields[4]]
            self.locations[identity] = [self.strings[last(function, 2)] for function in lines]
        self.samples = [self.sample(read_fields(message)) for message in top[2]]

    def pair(self, message):
        fields = read_fields(message)
        return self.strings[last(fields, 1)], self.strings[last(fields, 2)]

    def sample(self, fields):
        frames = [name for place in read_packed(fields[1]) for name in self.locations[place]]
        values = list(read_packed(fields[2]))
        assert len(values) == len(self.types)
        return Sample(tuple(reversed(frames)), values, dict(map(self.pair, fields[3])))


def profiles_in(folder):
    return [Pprof(path.read_bytes()) for path in sorted(folder.glob("*.pb.gz"))]


def total(profiles, value=0, frame=None):
    return sum(sample.values[value] for profile in profiles for sample in profile.samples
               if frame is None or frame in sample.frames)


def counts_by_stack(profiles):
    counts = Counter()
    for profile in profiles:
        for sample in profile.samples:
            counts[sample.frames] += sample.values[0]
    return counts


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def file_name(start, seconds=10):
    moment = datetime.fromtimestamp(start, timezone.utc)
    return f"{moment:%Y%m%dT%H%M%S}.000Z-{seconds * 1000}ms.pb.gz"


def write_profile(folder, start, samples, seconds=10, value="cpu"):
    """`samples` are ("root;leaf", count, labels), and each count weighs 1,000 ns."""
    strings, places = {"": 0}, {}

    def text(number, string):
        return field(number, strings.setdefault(string, len(strings)))

    weight = text(1, value) + text(2, "nanoseconds")
    parts = [field(1, text(1, "samples") + text(2, "count")), field(1, weight), field(11, weight),
             field(9, start * SECOND), field(10, seconds * SECOND),
             text(13, "#bpfflame group-by=comm")]
    for stack, count, labels in samples:
        ids = [places.setdefault(name, len(places) + 1) for name in reversed(stack.split(";"))]
        parts.append(field(2, b"".join([
            field(1, b"".join(map(varint, ids))), field(2, varint(count) + varint(count * 1000)),
            *(field(3, text(1, key) + text(2, word)) for key, word in labels.items())])))
    for name, identity in places.items():
        parts.append(field(4, field(1, identity) + field(4, field(1, identity))))
        parts.append(field(5, field(1, identity) + text(2, name)))
    parts += [field(6, string.encode()) for string in strings]
    folder.mkdir(exist_ok=True)
    path = folder / file_name(start, seconds)
    path.write_bytes(gzip.compress(b"".join(parts), 1))
    return path
