"""Python's reads of a table whose equality deletes do not all fit in memory."""

import pytest

import calve
from tests.e2e.test_many_keys import KEY_FILES, write_history


@pytest.fixture(scope="module")
def location(tmp_path_factory):
    return str(write_history(tmp_path_factory.mktemp("keys")).table)


@pytest.mark.parametrize("threads", [1, 4])
def test_to_arrow_keeps_the_order_and_loads_each_file_once(location, threads):
    expected = calve.open(location).scan().to_arrow()
    scan = calve.open(location, runtime=calve.Runtime(memory_limit=4 << 20)).scan()
    assert scan.to_arrow(threads=threads).equals(expected)
    metrics = scan.metrics
    assert (metrics["delete_files_loaded"], metrics["delete_bytes_spilled"]) == (KEY_FILES, 0)


def test_keys_spill_where_they_are_told_to(location, tmp_path):
    scan = calve.open(location, runtime=calve.Runtime(memory_limit=1 << 19)).scan()
    with pytest.raises(OSError, match="absent"):
        scan.to_arrow(spill_directory=tmp_path / "absent")
    assert scan.to_arrow(spill_directory=tmp_path).equals(calve.open(location).scan().to_arrow())
