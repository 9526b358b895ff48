"""From a path to a table: folders, version hints, copies, relocation and the way to a store."""

import gzip
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table

from tests.e2e.support.avro_files import local
from tests.e2e.support.minio import Minio
from tests.e2e.support.program import Calve
from tests.e2e.support.servers import Certificate
from tests.e2e.support.stub import run_stub, serve_file

SCHEMA = pa.schema([("id", pa.int64())])


def write(catalog: SqlCatalog, ids: list[int]) -> Table:
    """A table with one commit for each id."""
    table = catalog.create_table("db.t", SCHEMA)
    for value in ids:
        table.append(pa.table({"id": [value]}, SCHEMA))
    return table


def read(calve: Calve, *arguments: object) -> tuple[list[int], str]:
    """The ids in order, and what was said on stderr."""
    done = calve.run("scan", *arguments, "--format", "csv")
    return sorted(map(int, done.stdout.split()[1:])), done.stderr.decode()


@pytest.fixture
def table(catalog: SqlCatalog) -> Table:
    return write(catalog, [1, 2])


@pytest.fixture
def folder(table: Table) -> Path:
    return local(table.location())


def test_a_metadata_file_opens_in_silence_under_any_spelling(calve: Calve, table: Table) -> None:
    path = local(table.metadata_location)
    relative = path.relative_to(calve.folder, walk_up=True)
    for spelling in (path, f"file:{path}", f"file://{path}", relative):
        assert read(calve, spelling) == ([1, 2], "")
    assert read(calve, table.metadata.metadata_log[-1].metadata_file) == ([1], "")


def test_a_folder_with_no_hint_says_what_it_opened(
    calve: Calve, table: Table, folder: Path
) -> None:
    for spelling in (folder, f"{folder}/", folder / "metadata"):
        ids, notice = read(calve, spelling)
        assert ids == [1, 2]
        assert notice.count("\n") == 1
        assert local(table.metadata_location).name in notice


def test_a_hint_that_lags_is_followed_through_gzipped_files(calve: Calve, folder: Path) -> None:
    names = ["v9.metadata.json", "v10.gz.metadata.json", "v11.metadata.json.gz"]
    for old, name in zip(sorted(folder.glob("metadata/*.metadata.json")), names, strict=True):
        text = old.read_bytes()
        old.with_name(name).write_bytes(gzip.compress(text) if "gz" in name else text)
        old.unlink()
    (folder / "metadata/version-hint.text").write_bytes(b"\xef\xbb\xbf9\r\n")
    assert read(calve, folder) == ([1, 2], "")


def test_a_hint_may_name_a_file(calve: Calve, table: Table, folder: Path) -> None:
    current = local(table.metadata_location)
    for hint in (current.name, current.name.removesuffix(".metadata.json")):
        (folder / "metadata/version-hint.text").write_text(hint)
        assert read(calve, folder) == ([1, 2], "")


@pytest.mark.parametrize("hinted", ["named", "numbered", "v1", "v9"])
def test_a_stale_hint_opens_no_old_snapshot(
    calve: Calve, table: Table, folder: Path, hinted: str
) -> None:
    earlier = local(table.metadata.metadata_log[-1].metadata_file)
    if hinted.startswith("v"):
        earlier.rename(earlier.with_name(f"{hinted}.metadata.json"))
    hint = {"named": earlier.name, "numbered": "1"}.get(hinted, hinted[1:])
    (folder / "metadata/version-hint.text").write_text(hint)
    ids, notice = read(calve, folder)
    assert ids == [1, 2]
    assert "stale version hint" in notice


def test_a_view_is_refused_by_name(calve: Calve, tmp_path: Path) -> None:
    path = tmp_path / "metadata/00000-a.gz.metadata.json"
    path.parent.mkdir()
    path.write_bytes(gzip.compress(b'{"view-uuid": "a", "format-version": 1, "versions": []}'))
    for place in (tmp_path, path):
        assert f"{path}: this is a view" in calve.fails("scan", place)


def test_a_folder_that_two_tables_have_used_is_refused(
    calve: Calve, catalog: SqlCatalog, folder: Path
) -> None:
    catalog.drop_table("db.t")
    again = write(catalog, [7])
    assert local(again.location()) == folder
    assert "different tables" in calve.fails("scan", folder)
    assert read(calve, again.metadata_location) == ([7], "")


def test_a_moved_table_is_read_where_it_is(
    calve: Calve, table: Table, folder: Path, tmp_path: Path
) -> None:
    moved = folder.rename(tmp_path / "a copy %20#")
    ids, notice = read(calve, moved / "metadata" / local(table.metadata_location).name)
    assert ids == [1, 2]
    assert str(folder) in notice
    assert str(moved) in notice


def test_a_copy_never_borrows_from_its_original(calve: Calve, folder: Path, tmp_path: Path) -> None:
    copy = shutil.copytree(folder, tmp_path / "copy")
    lost = next(copy.glob("data/*.parquet"))
    lost.unlink()
    assert str(lost) in calve.fails("scan", copy)


def test_a_metadata_file_copied_alone_reads_the_original(
    calve: Calve, table: Table, tmp_path: Path
) -> None:
    (tmp_path / "alone/metadata").mkdir(parents=True)
    copy = shutil.copy(local(table.metadata_location), tmp_path / "alone/metadata")
    assert read(calve, copy) == ([1, 2], "")


def test_the_longest_relocation_wins_and_may_be_relative(
    calve: Calve, table: Table, folder: Path
) -> None:
    (folder / "data").rename(calve.folder / "rows")
    folder.rename(calve.folder / "rest")
    file = f"rest/metadata/{local(table.metadata_location).name}"
    relocations = [f"--relocate={folder}/data/=./rows", f"--relocate=file:{folder}=rest"]
    assert read(calve, file, *relocations) == ([1, 2], "")


def test_what_is_no_table_is_named(calve: Calve, folder: Path) -> None:
    for place in (folder / "none", folder / "data", next(folder.glob("data/*.parquet"))):
        assert f"{place}: no Iceberg table" in calve.fails("scan", place)


def test_another_scheme_is_refused_until_it_is_relocated(calve: Calve, folder: Path) -> None:
    message = calve.fails("scan", "hdfs:///t")
    assert "'hdfs'" in message
    assert "a relocation" in message
    assert read(calve, "hdfs:///t", f"--relocate=hdfs:///t={folder}")[0] == [1, 2]


def test_keys_come_from_a_profile_where_none_are_given(
    calve: Calve, s3_catalog: SqlCatalog, minio: Minio
) -> None:
    location = write(s3_catalog, [1, 2]).metadata_location
    (calve.folder / ".aws").mkdir()
    (calve.folder / ".aws/credentials").write_text(
        f"[lake]\naws_access_key_id={minio.access_key}\naws_secret_access_key={minio.secret_key}\n"
    )
    keyless = calve.with_env(
        AWS_ENDPOINT_URL=minio.endpoint, AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None
    )
    assert read(keyless.with_env(AWS_PROFILE="lake"), location) == ([1, 2], "")
    assert "had no credentials" in keyless.fails("scan", location)


def test_tls_is_verified(
    calve: Calve, table: Table, folder: Path, certificate: Certificate
) -> None:
    arguments = (table.metadata_location, f"--relocate={folder}=s3://lake")
    bundle = str(certificate.public)
    with run_stub(lambda request: serve_file(request, folder), certificate) as store:
        secure = calve.with_env(AWS_ENDPOINT_URL=store.url)
        assert "s3.ca-bundle" in secure.fails("scan", *arguments)
        assert read(secure, *arguments, f"--set=s3.ca-bundle={bundle}") == ([1, 2], "")
        for variable in ("AWS_CA_BUNDLE", "SSL_CERT_FILE"):
            assert read(secure.with_env(**{variable: bundle}), *arguments) == ([1, 2], "")
