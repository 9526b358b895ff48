"""The benchmark harness must not report what did not happen."""

import sys
from xml.etree import ElementTree

import pytest

from bench.harness import answers, chart, publish
from bench.harness.goals import Goal, ratio, report, speed_up
from bench.harness.measure import Bench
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


def test_a_loss_is_as_long_a_bar_as_the_same_gain():
    svg = ElementTree.fromstring(chart.draw({"a < b": {"load": 4.0, "sum": 0.25}}))
    gain, loss = ((int(bar.get("x")), int(bar.get("width"))) for bar in svg.iterfind(".//{*}rect"))
    assert gain == (sum(loss), loss[1])
    texts = [text.text for text in svg.iterfind(".//{*}text")]
    assert texts == ["a < b", "load", "4.00x", "sum", "0.25x"]


def test_only_the_marked_section_of_the_page_is_replaced():
    page = f"above\n{publish.START}\nstale\n{publish.END}\nbelow\n"
    assert publish.replace_section(page, "new") == page.replace("stale", "new")
    with pytest.raises(Failure, match="lacks the lines"):
        publish.replace_section("above", "new")
