"""Counts and extremes that leave files closed are those of reading every row."""

import json
import random
from collections.abc import Iterator

from tests.oracle.support.checker import Checker
from tests.oracle.support.tables import Json, Table

ZONES = ["UTC", "America/New_York", "Asia/Kolkata"]
PERIODS = ["{}::date", "year({})", "date_trunc('month', {})", "date_trunc('day', {})"]
QUERIES = 25


def columns(fields: list[Json], prefix: str = "") -> Iterator[tuple[str, str]]:
    """The name and type of each primitive that only structs enclose."""
    for field in fields:
        name, kind = f'{prefix}"{field["name"]}"', field["type"]
        if isinstance(kind, dict):
            yield from columns(kind.get("fields", []), name + ".")
        elif not kind.startswith(("variant", "geo", "unknown")):
            yield name, kind


def shown(value: str) -> str:
    """Zeros of either sign are one group, and one extreme."""
    return f"replace(({value})::varchar, '-0.0', '0.0')"


def random_query(dice: random.Random, kinds: dict[str, str], partitions: list[str]) -> str:
    names = [*kinds, *partitions, "_spec_id", "_file"]
    times = [name for name, kind in kinds.items() if kind.startswith(("date", "timestamp"))]
    dates = [period.format(name) for name in times for period in PERIODS]
    tests = ["true", "true", f"id > {dice.randrange(600)}", f"{dice.choice(names)} is not null"]
    tests += [f"_spec_id = {dice.randrange(3)}"]
    if times:
        time, operator = dice.choice(times), dice.choice(["=", "<>", "<", ">="])
        tests += [f"year({time}) {operator} 1970", f"{time}::date {operator} '1970-01-01'"]
    if partitions:
        field = dice.choice(partitions)
        tests += [f"{field} is null", f"{field} = (select max({field}) from t)"]
    source = f"from t where {dice.choice(tests)}"
    if dice.random() < 0.5:
        totals = [f"{dice.choice(['min', 'max'])}({name})" for name in dice.sample(names, 2)]
        return f"select {', '.join(map(shown, totals + ['count(*)'] * dice.randrange(2)))} {source}"
    keys = [dice.choice(dice.choice([names, dates or names, partitions or names])) for _ in "ab"]
    keys = keys[: dice.randint(1, 2)]
    grouped = f"select {', '.join(map(shown, keys))}, count(*) {source} group by {', '.join(keys)}"
    return f"from ({grouped}) order by all"


def test_aggregates_are_the_same_without_pruning(check: Checker, table: Table) -> None:
    dice = table.dice("aggregates")
    kinds = dict(columns(table.cases[0]["schema"]["fields"]))
    empty = check.calve.scan(table.folder, "--columns=_partition", "--limit=0")
    partitions = [f'_partition."{field.name}"' for field in empty.schema.field(0).type]
    queries = [random_query(dice, kinds, partitions) for _ in range(QUERIES)]
    script = ";".join(f"select {n} as query; {query}" for n, query in enumerate(queries))
    command = ("sql", script, f"--table=t={table.folder}", f"--timezone={dice.choice(ZONES)}")

    def answers(*options: str) -> list[str]:
        return check.calve.text(*command, "--format=jsonl", *options).split('{"query":')[1:]

    for query, actual, expected in zip(queries, answers(), answers("--no-prune"), strict=True):
        with check.about("sql", query, *command[2:]):
            assert actual == expected


def test_some_aggregates_leave_files_closed(check: Checker, tables: list[Table]) -> None:
    opened = planned = 0
    for table in tables:
        query = "select max(id) from t"
        check.calve.run("sql", query, f"--table=t={table.folder}", "--metrics=metrics.json")
        metrics = json.loads((check.calve.folder / "metrics.json").read_text())
        opened, planned = opened + metrics["files"], planned + metrics["files_planned"]
    assert 0 < opened < planned
