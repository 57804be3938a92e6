"""An .iqz decoder that follows docs/format.md line by line. It shares no code with imgquant."""

import struct
import zlib

ONLY = [
    ({"W": 1, "N": 16, "NW": 256}, 4096, 8, 512),
    ({"W": 1, "N": 16, "NE": 256, "band": 4096}, 65536, 8, 2000),
    ({"W": 1, "N": 16, "NE": 256, "NW": 4096, "WW": 40503, "NN": 25033}, 65536, 32, 8000),
]
HIGH = [
    ({"W": 1, "N": 1, "NW": 65535}, 1024, 4, 256),
    ({"W": 1, "NE": 1}, 512, 4, 256),
    ({"W": 1, "N": 256}, 65536, 32, 12000),
]
LOW = [
    ({"high": 256, "W": 1}, 4096, 8, 512),
    ({"high": 256, "N": 1}, 4096, 8, 512),
    ({"high": 40503, "W": 1, "N": 256}, 65536, 32, 12000),
]
NEIGHBORS = {"W": (1, 0), "NE": (1, 1), "N": (2, 1), "NW": (3, 1), "WW": (2, 0), "NN": (4, 2)}


def decode(file):
    """Rows of indices, the RGBA palette, the method, and all sections."""
    magic, version, method, width, height = struct.unpack_from(">4sBBII", file)
    assert (magic, version) == (b"\x89IQZ", 1)
    assert zlib.crc32(file[:-4]) == int.from_bytes(file[-4:])
    sections, place = {}, 14
    while place < len(file) - 4:
        name, length = struct.unpack_from(">4sI", file, place)
        sections[name] = file[place + 8 : place + 8 + length]
        place += 8 + length
    rgb = sections[b"PLTE"]
    colors = len(rgb) // 3
    alphas = sections.get(b"tRNS", b"").ljust(colors, b"\xff")
    palette = [[*rgb[3 * n : 3 * n + 3], alphas[n]] for n in range(colors)]
    rows = (deflate_method, context_method)[method](sections[b"DATA"], width, height, colors)
    return rows, palette, method, sections


def deflate_method(data, width, height, colors):
    depth = next(bits for bits in (1, 2, 4, 8) if colors <= 2**bits)
    size = (width * depth + 7) // 8
    data, above, rows = zlib.decompress(data), [0] * size, []
    for y in range(height):
        kind, *line = data[y * (size + 1) : (y + 1) * (size + 1)]
        if kind == 2:
            above = line = [(a + b) % 256 for a, b in zip(line, above, strict=True)]
        bits = "".join(f"{byte:08b}" for byte in line)
        rows.append([int(bits[x * depth : (x + 1) * depth], 2) for x in range(width)])
    return rows


class Digit:
    def __init__(self, contexts, radix, stream, lanes):
        self.contexts, self.radix = contexts, radix
        self.states = list(struct.unpack_from(f"<{lanes}I", stream))
        self.words = [word for (word,) in struct.iter_unpack("<H", stream[4 * lanes :])][::-1]
        self.rows, self.pending, self.decoded = {}, {}, 0

    def read(self, known):
        keys = [
            (n, sum(factor * known[name] for name, factor in factors.items()) % size)
            for n, (factors, size, _, _) in enumerate(self.contexts)
        ]
        rows = [self.rows.get(key, [0] * self.radix) for key in keys]
        sums = [s + 1 + sum(row[s] for row in rows) for s in range(self.radix)]
        edges = [0] + [each * 16384 // sums[-1] for each in sums]

        lane = self.decoded % len(self.states)
        self.decoded += 1
        slot = self.states[lane] % 16384
        symbol = next(s for s in range(self.radix) if edges[s] <= slot < edges[s + 1])
        state = (edges[symbol + 1] - edges[symbol]) * (self.states[lane] // 16384)
        state += slot - edges[symbol]
        self.states[lane] = state * 65536 + self.words.pop() if state < 65536 else state
        for key in keys:
            self.pending.setdefault(key, []).append(symbol)
        return symbol

    def update(self):
        for key, symbols in self.pending.items():
            _, _, step, limit = self.contexts[key[0]]
            row = self.rows.get(key, [0] * self.radix)
            row = [old + step * sum(each <= s for each in symbols) for s, old in enumerate(row)]
            scale = limit * 65536 // max(row[-1], limit)
            self.rows[key] = [each * scale // 65536 for each in row]
        self.pending = {}


def context_method(data, width, height, colors):
    lanes, place = int.from_bytes(data[:2]), 2
    bits = max(1, (colors - 1).bit_length())
    radix = 2**bits if colors <= 16 else 2 ** ((bits + 1) // 2)
    digits = []
    for contexts in [ONLY] if colors <= 16 else [HIGH, LOW]:
        length = int.from_bytes(data[place : place + 4])
        digits.append(Digit(contexts, radix, data[place + 4 : place + 4 + length], lanes))
        place += 4 + length

    columns = width - 2
    lines = -(-width * height // columns)
    cells, done = {}, 0
    while done < columns:
        batch = max(1, min(done // 2, 40000 // lines, columns - done))
        for column in range(done, done + batch):
            for line in range(lines):
                known = {
                    name: cells.get((column - back, line - up), 0)
                    for name, (back, up) in NEIGHBORS.items()
                }
                known["band"] = line // 128
                index = known["high"] = digits[0].read(known)
                cells[column, line] = index * radix + digits[1].read(known) if digits[1:] else index
        done += batch
        for digit in digits:
            digit.update()
    assert all(not digit.words and set(digit.states) == {65536} for digit in digits)
    flat = [cells[n % columns, n // columns] for n in range(width * height)]
    return [flat[y * width : (y + 1) * width] for y in range(height)]
