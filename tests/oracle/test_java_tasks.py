"""Tasks travel: from calve to calve, from Java to calve, and from calve to Java."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest

from tests.oracle.support.checker import Checker
from tests.oracle.support.java import Java
from tests.oracle.support.tables import Json, Table

NO_METRICS = {"keys": [], "values": []}
SHARD_OPTIONS = [
    ("--assign=greedy", "--partitions=2"),
    ("--assign=greedy", "--no-split"),
    ("--assign=round-robin", "--partitions=3"),
    ("--planning=lazy",),
]


def parse_lines(text: bytes) -> list[Json]:
    return [json.loads(line) for line in text.splitlines() if line != b"[]"]


def save(path: Path, tasks: Iterable[Json]) -> Path:
    path.write_text("".join(json.dumps(task) + "\n" for task in tasks))
    return path


def ask_java(java: Java, files: list[Path]) -> list[list[tuple[Json, Json]]]:
    """For each file, its tasks beside Java's answers. TaskAnswers.java says what those hold."""
    java.run("answer", *files)
    answers = [parse_lines(Path(f"{file}.answers").read_bytes()) for file in files]
    return [
        list(zip(parse_lines(file.read_bytes()), of_file, strict=True))
        for file, of_file in zip(files, answers, strict=True)
    ]


def descriptor(value: Any) -> Any:
    """Task JSON without calve's own key, empty metrics, and the order of metrics."""
    if isinstance(value, list):
        return [descriptor(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"keys", "values"}:
        return dict(zip(value["keys"], value["values"], strict=True))
    return {
        key: descriptor(item)
        for key, item in value.items()
        if key != "calve" and item != NO_METRICS
    }


def assert_same_tasks(actual: list[Json], expected: list[Json]) -> None:
    """Both sides simplify a residual as they parse it, so callers compare those by their rows."""
    assert len(actual) == len(expected)
    for got, wanted in zip(map(descriptor, actual), map(descriptor, expected), strict=True):
        for key in (got.keys() | wanted.keys()) - {"residual-filter"}:
            assert got.get(key) == wanted.get(key), f"{key} of {wanted['data-file']['file-path']}"


def field_ids(value: Any) -> set[int]:
    if isinstance(value, dict):
        return {value.get("id")}.union(*map(field_ids, value.values()))
    return set().union(*map(field_ids, value)) if isinstance(value, list) else set()


def beyond_java(task: Json) -> bool:
    """Whether Java is known not to parse, or not to write, a task like this."""
    fields, file = task["spec"]["fields"], task["data-file"]
    return (
        any(delete["spec-id"] != file["spec-id"] for delete in task["delete-files"])
        or {field["transform"] for field in fields} == {"void"}
        or any(value in ("NaN", "Infinity", "-Infinity") for value in file["partition"])
        or not {field["source-id"] for field in fields} <= field_ids(task["schema"])
    )


def rows_by_java(pairs: list[tuple[Json, Json]]) -> Json:
    rows = [row for _, answer in pairs for row in answer["rows"]]
    return {"schema": pairs[0][1]["schema"], "rows": rows}


def check_against_java(check: Checker, path: Path, pairs: list[tuple[Json, Json]]) -> Counter[str]:
    """Runs every other task, so that both sides must agree on which range owns a row."""
    read = [(task, answer) for task, answer in pairs if "rows" in answer][::2]
    if read:
        check.rows(rows_by_java(read), "run", save(path, (task for task, _ in read)))
    return Counter(
        task["data-file"]["file-format"]
        for task, answer in read
        if 0 < len(answer["rows"]) < task["data-file"]["record-count"] and task["start"] > 4
    )


def test_plan_then_run_equals_scan(check: Checker, table: Table, tmp_path: Path) -> None:
    dice = table.dice("plan")
    for number, case in enumerate(table.some_cases(dice, 6)):
        split = dice.choice([[], ["--split-size=1KiB"], ["--split-size=5000"]])
        command = ("plan", table.folder, *case["arguments"], *split)
        with check.about(*command):
            lines = check.calve.run(*command).stdout
            if parse_lines(lines):
                (tmp_path / f"{number}.jsonl").write_bytes(lines)
                check.rows(case, "run", tmp_path / f"{number}.jsonl")
            else:
                assert not case["rows"], "no tasks"


def test_shards_equal_scan(check: Checker, table: Table, tmp_path: Path) -> None:
    dice = table.dice("shards")
    cases = dice.sample(table.some_cases(dice, len(SHARD_OPTIONS)), len(SHARD_OPTIONS))
    for number, (case, options) in enumerate(zip(cases, SHARD_OPTIONS, strict=True)):
        folder, count = tmp_path / str(number), dice.choice([1, 3, 7])
        command = ("plan", table.folder, *case["arguments"], f"--shards={count}", *options)
        with check.about(*command):
            check.calve.run(*command, "--output", folder)
            shards = sorted(folder.glob("shard-*.json"))
            assert len(shards) == count
            check.rows(case, "run", *shards)


def test_javas_tasks_run(check: Checker, table: Table) -> None:
    for name in ("whole", "splits", "slices", "filtered"):
        if (tasks := table.task_sets[name])["tasks"]:
            check.rows(tasks, "run", tasks["file"])


def test_javas_tasks_that_lack_a_key_column_are_refused(
    check: Checker, tables: list[Table]
) -> None:
    sets = [tasks for table in tables if (tasks := table.task_sets["dropped-key"])["tasks"]]
    assert sets
    for tasks in sets:
        with check.about("run", tasks["file"]):
            assert "equality" in check.calve.fails("run", tasks["file"], "--format=null")


def test_javas_tasks_survive_calve(check: Checker, table: Table, tmp_path: Path) -> None:
    for name in ("whole", "splits", "filtered"):
        path = Path(table.task_sets[name]["file"])
        if original := parse_lines(path.read_bytes()):
            with check.about("plan", "--tasks", path):
                again = parse_lines(check.calve.run("plan", "--tasks", path).stdout)
                assert_same_tasks(again, original)
                if name == "filtered":
                    check.rows(table.task_sets[name], "run", save(tmp_path / name, again))


@pytest.mark.parametrize("name", ["splits", "slices"])
def test_javas_ranges_hold_the_same_rows_for_both(
    check: Checker, java: Java, tables: list[Table], tmp_path: Path, name: str
) -> None:
    files = [
        save(
            tmp_path / table.folder.name,
            parse_lines(Path(table.task_sets[name]["file"]).read_bytes()),
        )
        for table in tables
    ]
    partial: Counter[str] = Counter()
    for file, pairs in zip(files, ask_java(java, files), strict=True):
        partial += check_against_java(check, file.with_suffix(".half"), pairs)
    assert {"parquet", "orc"} <= partial.keys()


def test_java_reads_tasks_with_patterns_and_paths(
    check: Checker, java: Java, tables: list[Table], tmp_path: Path
) -> None:
    tests = {"string": "\"{}\" NOT LIKE '%a_'", "variant": '"{}".a IS NULL'}
    files = []
    for table in tables:
        for field in table.cases[0]["schema"]["fields"]:
            if test := tests.get(str(field["type"])):
                plan = check.calve.run("plan", table.folder, "--filter", test.format(field["name"]))
                files.append(tmp_path / str(len(files)))
                files[-1].write_bytes(plan.stdout.removeprefix(b"[]\n"))
    widened = 0
    for pairs in ask_java(java, files):
        for task, answer in pairs:
            assert "error" not in answer or beyond_java(task), answer["error"]
            widened += "rows" in answer and "residual-filter" in task["calve"]
    assert widened > 0


def test_calves_tasks_survive_java_and_hold_the_same_rows_for_both(
    check: Checker, java: Java, tables: list[Table], tmp_path: Path
) -> None:
    plans: dict[Path, tuple[object, ...]] = {}
    for table in tables:
        condition = f"--filter={table.task_sets['filtered']['filter']}"
        for name, selection, options in (
            ("whole", (table.folder,), ()),
            ("splits", (table.folder,), ("--split-size=2KiB",)),
            ("filtered", (table.folder, condition), ()),
        ):
            file = tmp_path / f"{table.folder.name}-{name}"
            with check.about("plan", *selection, *options):
                file.write_bytes(
                    check.calve.run("plan", *selection, *options).stdout.removeprefix(b"[]\n")
                )
                plans[file] = selection
    partial: Counter[str] = Counter()
    read_in_full = 0
    for (file, selection), pairs in zip(plans.items(), ask_java(java, list(plans)), strict=True):
        with check.about("plan", "--tasks", file):
            for task, answer in pairs:
                assert "error" not in answer or beyond_java(task), answer["error"]
            held = [(task, answer["task"]) for task, answer in pairs if "task" in answer]
            assert_same_tasks([again for _, again in held], [task for task, _ in held])
        if pairs and all("rows" in answer for _, answer in pairs):
            check.rows(rows_by_java(pairs), "scan", *selection)
            read_in_full += 1
        partial += check_against_java(check, file.with_suffix(".half"), pairs)
    assert {"parquet", "orc"} <= partial.keys()
    assert read_in_full >= len(plans) / 4
