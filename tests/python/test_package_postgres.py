"""A catalog in PostgreSQL that a process keeps."""

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

import calve
from tests.e2e.support.postgres import PASSWORD


def test_a_kept_catalog(postgres, tmp_path):
    with SqlCatalog("default", uri=postgres.uri(), warehouse=f"file://{tmp_path}") as writer:
        writer.create_namespace("db")
        writer.create_table("db.t", pa.schema({"n": pa.int64()}))
    catalog = calve.Catalog("default", properties={"uri": postgres.uri()})
    assert catalog.tables() == ["db.t"]
    postgres.execute(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
        "WHERE application_name = 'calve'"
    )
    assert catalog.tables() == ["db.t"]
    uri = f"jdbc:postgresql://127.0.0.1:{postgres.port}/postgres"
    assert calve.tables(uri=uri, jdbc={"user": "admin", "password": PASSWORD}) == ["db.t"]
    with pytest.raises(calve.errors.NotFoundError):
        catalog.open("db.t\0u")
