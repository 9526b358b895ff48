"""Filter text over the columns of `EveryType` in tests/unit/support/predicates.cc."""

from collections.abc import Iterator

FILTERS = """\
b and not (i < 2.5 or l >= -9223372036854775808) is not true
i in (1, 2, null, 3000000000) or l not in () or 5 <> i
f between -1e38 and 'Infinity' and d is not nan and d != '-Infinity'
dec = 1.005 or wide > .00000000000000000000000000000000000001 or dec in (1e3, '-5.00')
date < '2024-01-02 08:00' and date >= current_date - 30
date = DATE '2024-01-31' + INTERVAL '1' MONTH or date > DATE '+10000-01-01'
time between TIME '12:00:00.5' and '23:59:59.999999999'
ts > now() - INTERVAL '1 day 2.5 hours' and tz <= current_timestamp + INTERVAL 90 YEARS
tz = '2024-07-01 09:00 America/New_York' or tz > TIMESTAMPTZ '2024-01-31 12:00+01:00'
ns in (TIMESTAMP '2262-04-11 23:47:16.854775807', '1677-09-21T00:12:43Z')
s like 'a!_b%' escape '!' or s not like 'é%' or s > 'it''s' or s = 12
uuid > UUID 'f79c3e09-677c-4bbd-a479-3f349cb785e7' or fix = X'00ff' or bin <= 'abc'
p.x is distinct from 5 and "p.x" is not distinct from null and `q.y` == 1
p is null or list is not null or map is null or nothing = 1
"two ""words\""" = 1 -- a comment
_pos not between 1 and 2 and b = 'true' and (b is false or null)
2024-03-31T02:30:00
1711846800000"""
PIECES = [
    *(
        f" {column} ".encode()
        for column in [
            "b",
            "i",
            "l",
            "f",
            "d",
            "dec",
            "ts",
            "tz",
            "ns",
            "s",
            "fix",
            "bin",
            "wide",
            "p.x",
        ]
    ),
    *(b"<=", b">=", b"!=", b"''", b"()", b"e38", b"e-400", b"e2147483647", b"2147483648"),
    *(b"9223372036854775807", b"9" * 38, b"+999999999-12-31", b"-0001-01-01", b"-18:00", b"\xff"),
]


def seeds() -> Iterator[bytes]:
    for text in FILTERS.splitlines():
        yield text.encode()
        if "202" in text:
            yield f"--Europe/Paris\n{text}".encode()
