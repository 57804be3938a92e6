"""An .iqz decoder that follows docs/format.md line by line. It shares no code with imgquant."""

import math
import struct
import zlib
from collections import Counter
from itertools import product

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
FARTHER = {
    "NNE": (3, 2),
    "NWW": (4, 1),
    "NNW": (5, 2),
    "NNEE": (2, 2),
    "WWW": (3, 0),
    "NNN": (6, 3),
    "NNWW": (6, 2),
}
MIXED = {
    2: [
        "W", "N", "NE", "sum", "area guess", "area W N", "W N sum", "W N NW NE", "area W N NW NE",
        "W N NW NE WW NN", "W NE N NW WW NN NNE NWW NNW NNEE WWW NNN NNWW",
    ],
    3: ["busy", "guess", "busy dW dN", "dW dN parity", "dW dN dNE dNW", "W N", "W N NW NE"],
}  # fmt: skip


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
    colors = 256 if b"MORE" in sections and method == 0 else colors
    return indices(method, sections[b"DATA"], width, height, colors), palette, method, sections


def decode_frames(file):
    """The rows of every frame and, for an animation, its plays and its milliseconds."""
    first, palette, _, sections = decode(file)
    frames, more, time = [first], sections.get(b"MORE", b""), sections.get(b"TIME")
    while more:
        left, top, width, height, method, keep, length = struct.unpack_from(">4IBHI", more)
        colors = 256 if method == 0 else len(palette) + (keep == len(palette))
        rows = indices(method, more[23 : 23 + length], width, height, colors)
        more = more[23 + length :]
        frames.append([list(row) for row in frames[-1]] if time else rows)
        for y, x in product(range(height), range(width)):
            if rows[y][x] != keep:
                frames[-1][top + y][left + x] = rows[y][x]
    plays, *durations = struct.unpack(f">{len(frames) + 1}I", time) if time else [None]
    return frames, plays, [each / 1000 for each in durations]


def indices(method, *arguments):
    if method in MIXED:
        return mixing_method(method, *arguments)
    return {0: deflate_method, 1: context_method, 4: filtered_method}[method](*arguments)


def deflate_method(data, width, height, colors):
    depth = next(bits for bits in (1, 2, 4, 8) if colors <= 2**bits)
    return scanlines(data, width, height, depth)


def filtered_method(data, width, height, colors):
    return scanlines(data[1:], width, height, data[0])


def scanlines(stream, width, height, depth):
    size = (width * depth + 7) // 8
    data, line, rows = zlib.decompress(stream), [0] * size, []
    for y in range(height):
        above, (kind, *line) = line, data[y * (size + 1) : (y + 1) * (size + 1)]
        for x in range(size):
            a, b, c = line[x - 1] if x else 0, above[x], above[x - 1] if x else 0
            gaps = [abs(a + b - c - each) for each in (a, b, c)]
            guesses = 0, a, b, (a + b) // 2, (a, b, c)[gaps.index(min(gaps))]
            line[x] = (line[x] + guesses[kind]) % 256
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


def size_of(n):
    return (n * n).bit_length()


def known_at(cells, column, line, width, top):
    known = {
        name: cells.get((column - back, line - up), 0)
        for name, (back, up) in (NEIGHBORS | FARTHER).items()
    }
    w, n, ne, nw, ww, nn = (known[name] for name in ("W", "N", "NE", "NW", "WW", "NN"))
    y, x = divmod(line * (width - 2) + column, width)
    guess = min(max((9 * (w + n) + 3 * (ne - nw) - ww - nn + 8) // 16, 0), top)
    known |= {"sum": sum(known.values()), "area": y // 32 * 1024 + x // 32, "guess": guess}
    known["busy"] = size_of(abs(w - nw) + abs(n - nw) + abs(n - ne) + abs(w - ww) + abs(n - nn))
    for name in "W", "N", "NE", "NW":
        gap = known[name] - guess
        known["d" + name] = 32 + (size_of(gap) if gap > 0 else -size_of(gap))
    return known | {"parity": y % 2 * 2 + x % 2}


def mixing_method(method, data, width, height, colors):
    lanes, bits = int.from_bytes(data[:2]), max(1, (colors - 1).bit_length())
    states = list(struct.unpack_from(f"<{lanes}I", data, 2))
    words = [word for (word,) in struct.iter_unpack("<H", data[2 + 4 * lanes :])][::-1]
    columns, contexts = width - 2, [each.split() for each in MIXED[method]]
    lines = -(-width * height // columns)
    table_bits = min(22, (columns * lines).bit_length() + bits // 2)
    logs = [round(256 * math.log(n + 0.4)) for n in range(256)]
    factors = [pow(0x2F0B4C47, n, 2**32) for n in range(1, 14)]
    cells, counts, weights, decoded = {}, {}, {}, 0
    for column in range(columns):
        knowns = [known_at(cells, column, line, width, 2**bits - 1) for line in range(lines)]
        rows = [
            [
                sum(known[name] * factor for name, factor in zip(names, factors, strict=False))
                % 2**32
                >> 32 - table_bits
                for names in contexts
            ]
            for known in knowns
        ]
        nodes, seen, pulls, uses = [1] * lines, Counter(), Counter(), Counter()
        for place, line in product(range(bits), range(lines)):
            known, votes = knowns[line], {}
            alike = (known["W"] == known["N"]) + (known["N"] == known["NE"])
            slots = [(n, row ^ nodes[line]) for n, row in enumerate(rows[line])]
            for slot in slots:
                pair = counts.get(slot, (0, 0))
                level = 2 * max(pair).bit_length() + (min(pair) > 0)
                votes[place, alike, slot[0], level] = logs[pair[1]] - logs[pair[0]]
            total = sum(weights.get(key, 10000) * vote for key, vote in votes.items()) // 65536
            ones = min(
                max(round(16384 / (1 + math.exp(-min(max(total, -2559), 2559) / 256))), 1), 16383
            )

            lane, decoded = decoded % lanes, decoded + 1
            point = states[lane] % 16384
            bit = int(point < ones)
            state = (
                (ones if bit else 16384 - ones) * (states[lane] // 16384)
                + point
                - (0 if bit else ones)
            )
            states[lane] = state * 65536 + words.pop() if state < 65536 else state
            nodes[line] = 2 * nodes[line] + bit
            seen.update((slot, bit) for slot in slots)
            uses.update(votes.keys())
            pulls.update({key: vote * (16384 * bit - ones) for key, vote in votes.items()})

        for key, used in uses.items():
            weights[key] = min(
                max(weights.get(key, 10000) + pulls[key] // 256 // (used + 50), -(2**20)), 2**20
            )
        for slot in {slot for slot, _ in seen}:
            pair = [old + seen[slot, bit] for bit, old in enumerate(counts.get(slot, (0, 0)))]
            most = max(pair)
            counts[slot] = (
                pair if most <= 255 else [(255 * each + most // 2) // most for each in pair]
            )
        for line, node in enumerate(nodes):
            symbol = node - 2**bits
            gap = -(symbol + 1) // 2 if symbol % 2 else symbol // 2
            cells[column, line] = symbol if method == 2 else (knowns[line]["guess"] + gap) % 2**bits
    assert (words, set(states)) == ([], {65536})
    flat = [cells[n % columns, n // columns] for n in range(width * height)]
    return [flat[y * width : (y + 1) * width] for y in range(height)]
