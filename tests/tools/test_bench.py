"""The benchmark harness must not report what did not happen."""

import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from bench.harness import answers, chart, publish
from bench.harness.goals import Goal, ratio, report, speed_up
from bench.harness.measure import Bench, Choice
from bench.harness.store import run_store
from bench.tables.cache import Table
from tools.dev.process import Failure

MIB = 1 << 20
SCAN_OF_FIVE_ROWS = f"""#!{sys.executable}
import pathlib, sys
if "--version" in sys.argv:
    sys.exit(print("calve 9.9"))
pathlib.Path(sys.argv[-1].removeprefix("--metrics=")).write_text('{{"rows": 5}}')
"""


@pytest.fixture
def bench(tmp_path):
    program = tmp_path / "program"
    program.write_text(SCAN_OF_FIVE_ROWS)
    program.chmod(0o755)
    with run_store(tmp_path) as store:
        yield Bench(program, store, tmp_path, quick=False)


def test_a_wrong_row_count_is_a_failure(bench):
    assert bench.scan(Table("t", rows=5, data_files=1)).metrics == {"rows": 5}
    with pytest.raises(Failure, match="gave 5 rows, not 6"):
        bench.scan(Table("t", rows=6, data_files=1))


def test_a_failed_program_is_a_failure(bench):
    with pytest.raises(Failure, match="failed"):
        bench.measure([sys.executable, "-c", "raise SystemExit(3)"])


def test_peak_rss_is_the_programs_and_not_ours(bench):
    ballast = b"x" * (200 * MIB)
    run = bench.measure([sys.executable, "-c", f"b'x' * {100 * MIB}"])
    assert 100 * MIB < run.peak_rss < len(ballast)


@pytest.mark.parametrize(
    ("measured", "relation", "met"),
    [
        (2, "at least", True),
        (1.99, "at least", False),
        (2, "at most", True),
        (2.01, "at most", False),
        (2, "under", False),
        (ratio(1, 0), "at least", True),
        (ratio(0, 0), "at least", False),
    ],
)
def test_verdicts(measured, relation, met):
    assert ("MISSED" not in report([Goal("speed", measured, relation, 2)])) == met


@pytest.mark.parametrize(
    ("left", "right", "same"),
    [
        ("a,1.50\nb,2", "b,2.0\na,1.5", True),
        ("25.522005853257337", "25.522005853257341", True),
        ("25.522005853257337", "25.522005863257337", False),
        ("559090652228.276921", "559090652228.276922", False),
        ("a,1", "b,1", False),
        ("1\n1", "1", False),
        ("1,2", "1", False),
    ],
)
def test_only_the_last_digits_of_a_double_may_differ(left, right, same):
    rows = (answers.parse(f"header\n{text}\n".encode()) for text in (left, right))
    assert (answers.difference(*rows) is None) == same


def test_a_speed_up_is_over_the_fastest_rival():
    goal = speed_up("scan", 2, {"slow": 30, "fast": 3}, bound=2)
    assert (goal.measured, goal.met, goal.basis) == (1.5, False, "fast 3.000 s / 2.000 s")


def test_bars_are_in_proportion_and_the_fastest_is_first():
    svg = ElementTree.fromstring(chart.draw({"a < b": {"peer": 4.0, "calve": 1.0}}))
    assert [int(bar.get("width")) for bar in svg.iterfind(".//{*}rect")] == [55, 220]
    texts = [text.text for text in svg.iterfind(".//{*}text")]
    assert texts == ["a < b", "calve", "1.00 s", "peer", "4.00 s"]


def test_only_a_whole_run_writes_its_section_of_the_page(bench, tmp_path, monkeypatch):
    page = tmp_path / "performance.md"
    before = "above\n<!-- bench s -->\nstale\n<!-- end of bench s -->\nbelow\n"
    page.write_text(before)
    monkeypatch.setattr(publish, "PAGE", page)
    results = ("s", [Goal("speed", 1, "at least", 2)], {"scan": {"calve": 0.5}}, ["Peer 1.2"])
    parts = (Choice(works=("small",)), Choice(peers=("none",)))
    for part in (replace(bench, quick=True), *(replace(bench, choice=each) for each in parts)):
        publish.publish(part, *results)
    assert page.read_text() == before
    assert not list(tmp_path.glob("*.svg"))

    publish.publish(bench, *results)
    after = page.read_text()
    assert after.startswith("above\n<!-- bench s -->\n`./dev bench s`: calve 9.9, Peer 1.2; ")
    assert after.endswith("<!-- end of bench s -->\nbelow\n")
    assert "stale" not in after
    assert all(text in after for text in ("0.500 s", "MISSED", "(performance-s.svg)"))
    assert (tmp_path / "performance-s.svg").exists()
    with pytest.raises(Failure, match="lacks the lines"):
        publish.publish(bench, "other", [])
