"""Seeded tables of the kinds that people keep, with and without totals."""

from datetime import date, timedelta

NAMES = [first + rest for first in "BDJKM" for rest in ("an", "o", "il", "ea")]
NUMBERS = {
    "digit": lambda seeded: seeded.randint(1, 9),
    "count": lambda seeded: int(seeded.expovariate(0.4)),
    "hundred": lambda seeded: seeded.randint(1, 100),
    "round": lambda seeded: seeded.randint(1, 20) * 50,
    "money": lambda seeded: round(seeded.uniform(1, 5000), 2),
    "skewed": lambda seeded: int(seeded.lognormvariate(5, 2)) + 1,
    "signed": lambda seeded: seeded.randint(-50, 50),
}
HEIGHTS = (2, 3, 4, 5, 6, 8, 12, 20, 50)


def ordinary(seeded, kinds=tuple(NUMBERS), heights=HEIGHTS):
    """A key, perhaps a column of words, and some of numbers; a fifth of them have empty cells."""
    height = seeded.choice(heights)
    keys = (
        [f"{NAMES[at % 20]}{'x' * (at // 20)}" for at in range(height)],
        list(range(1, height + 1)),
        [str(date(2027, 1, 1) + timedelta(at)) for at in range(height)],
    )
    columns = [seeded.choices(keys, (3, 1, 1))[0]]
    if seeded.random() < 0.4:
        columns.append(seeded.choices(["red", "green", "blue", "light grey"], k=height))
    for kind in seeded.choices(kinds, k=seeded.choice((1, 1, 2, 3))):
        columns.append([NUMBERS[kind](seeded) for _ in range(height)])
    if seeded.random() < 0.2:
        columns[-1][1:] = [None if seeded.random() < 0.2 else cell for cell in columns[-1][1:]]
    return [[f"c{at}" for at in range(len(columns))], *map(list, zip(*columns, strict=True))]


def with_totals(seeded, place, label, kinds=("hundred", "money", "skewed"), off=0):
    """`place` is `first` or `last` for one total, and `above` or `below` for subtotals."""
    numbers = [NUMBERS[kind] for kind in seeded.choices(kinds, k=seeded.randint(1, 3))]
    rows = [["name", *(f"c{at}" for at in range(len(numbers)))]]
    for group in range(1 if place in ("first", "last") else seeded.randint(2, 4)):
        names = seeded.sample(NAMES, seeded.randint(3, 12))
        parts = [[name + "x" * group, *(each(seeded) for each in numbers)] for name in names]
        sums = [round(sum(cells), 2) for cells in list(zip(*parts, strict=True))[1:]]
        total = [label, *(round(n + off * (1 if type(n) is int else 0.01), 2) for n in sums)]
        rows += [total, *parts] if place in ("first", "above") else [*parts, total]
    return rows
