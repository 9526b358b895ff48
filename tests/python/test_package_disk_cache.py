"""The disk cache from Python."""

import pickle

import pytest

import calve
from bench.harness.store import run_store
from tests.e2e.support.small_files import write_small_files


def test_runtimes_share_what_one_has_read(tmp_path, monkeypatch):
    files = write_small_files(tmp_path, 5)
    monkeypatch.chdir(tmp_path)
    first = calve.Runtime(cache_dir="kept", cache_size="10MiB")
    monkeypatch.chdir(files.folder)
    copy = pickle.loads(pickle.dumps(first))
    monkeypatch.setenv("CALVE_CACHE_DIR", str(tmp_path / "kept"))
    with run_store(tmp_path, delay_ms=0) as store:
        requests = []
        for runtime in (first, copy, calve.Runtime()):
            table = calve.open(
                files.uri,
                relocate={str(files.folder): "s3://lake"},
                properties=store.properties,
                runtime=runtime,
            )
            assert table.scan().to_arrow()["id"].to_pylist() == files.ids
            requests.append(store.counts(reset=True).total())
    assert requests == [8, 1, 1]


def test_an_empty_folder_name_is_refused():
    with pytest.raises(calve.errors.InvalidError, match="cache_dir is empty"):
        calve.Runtime(cache_dir="")
