"""The wheel and the archive, as someone who has only them would use them."""

import json
import os
import secrets
import shutil
import subprocess
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from tests.e2e.support.aws import as_aws
from tests.e2e.support.flight import Servers
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.schemas import field, table_of
from tests.e2e.support.servers import Reply
from tests.packages.support import PATH, run_alone
from tools.dev.paths import ENV, ROOT
from tools.tables.catalog import new_catalog

BESIDE_ITS_PEERS = """
import importlib, sys
for name in sys.argv[2:]:
    importlib.import_module(name)
import calve, calve.ray, duckdb, polars

scan = calve.open(sys.argv[1]).scan()
print(scan.to_arrow()["x"].to_pylist())
print(scan.to_pandas()["x"].tolist())
print(scan.to_polars().filter(polars.col("x") > 1).collect()["x"].to_list())
print(duckdb.sql("select count(*) from scan a join scan b using (x)").fetchall())
try:
    calve.open(sys.argv[1] + ".gone")
except calve.CalveError as error:
    print(".gone" in str(error))
"""


@pytest.fixture(params=["without_pyarrow", "archive"])
def program(request):
    package = request.getfixturevalue(request.param)
    return package / "bin/calve" if request.param == "archive" else package.calve


def test_the_program_scans_a_table(calve, program, numbers):
    assert run_alone(calve, program, "scan", numbers) == "x\n1\n2\n3\n"
    run_alone(calve, program, "scan", numbers, "--output", "copy.parquet")
    assert pq.read_table(calve.folder / "copy.parquet")["x"].to_pylist() == [1, 2, 3]


def test_the_program_reads_a_sql_catalog(calve, program, catalog, numbers):
    """The wheel's SQLite links an ICU that has no tables."""
    catalog.create_namespace("café")
    catalog.register_table("café.İı", numbers)
    settings = ["--catalog", catalog.name, "--set", f"uri={catalog.properties['uri']}"]
    assert run_alone(calve, program, "tables", *settings) == "café.İı\ndb.numbers\n"
    assert run_alone(calve, program, "count", "café.İı", *settings) == "3\n"


def test_the_program_reads_postgresql(calve, program, postgres, certificate, numbers):
    name = secrets.token_hex(4)
    with SqlCatalog(name, uri=postgres.uri()) as catalog:
        catalog.create_namespace("db")
        catalog.register_table("db.t", numbers)
    settings = [f"--set=uri={postgres.uri()}", f"--set=ssl.cabundle={certificate.public}"]
    assert run_alone(calve, program, "count", "db.t", "--catalog", name, *settings) == "3\n"


def test_the_program_has_the_rules_for_endpoints(calve, program):
    host = "lake.s3-fips.us-east-1.amazonaws.com"
    with as_aws(replace(calve, program=program), [host], lambda _: Reply(404)) as (aws, requests):
        aws.with_env(AWS_USE_FIPS_ENDPOINT="true").fails("count", "s3://lake/v1.metadata.json")
    assert [request.headers["host"] for request in requests] == [host]


def test_the_program_serves_flight(calve, program, numbers):
    with Servers(replace(calve, program=program)) as servers:
        server = servers.start(numbers)
        assert run_alone(calve, program, "scan", f"{server.uri}/t") == "x\n1\n2\n3\n"


def test_the_program_reads_orc(calve, program, tmp_path):
    table = PlainTable(tmp_path, [field(1, "x", "long")])
    table.commit([table.orc(table_of(table.fields, [7]))])
    assert run_alone(calve, program, "scan", table) == "x\n7\n"


def test_the_program_reads_s3_with_keys_from_the_sdk(calve, program, minio, tmp_path):
    with new_catalog(tmp_path, f"s3://{minio.new_bucket()}", **minio.properties) as catalog:
        rows = pa.table({"x": [7]})
        table = catalog.create_table("db.t", rows.schema)
        table.append(rows)
    keys = {"Version": 1, "AccessKeyId": minio.access_key, "SecretAccessKey": minio.secret_key}
    (tmp_path / "keys").write_text(json.dumps(keys))
    (tmp_path / "config").write_text(f"[default]\ncredential_process=/bin/cat {tmp_path}/keys\n")
    keyless = calve.with_env(**minio.variables).with_env(
        AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None, AWS_CONFIG_FILE=f"{tmp_path}/config"
    )
    assert run_alone(keyless, program, "scan", table.metadata_location) == "x\n7\n"


def test_no_binary_names_the_environment_that_built_it(archive):
    libraries = list(archive.glob("lib/calve/*"))
    assert libraries
    assert [path.name for path in libraries if bytes(ENV.resolve()) in path.read_bytes()] == []


@pytest.mark.parametrize("first", [[], ["ray", "duckdb", "polars", "pyarrow.parquet", "ssl"]])
def test_the_wheel_works_beside_its_peers(calve, wheel, numbers, first):
    printed = run_alone(calve, wheel.python, "-c", BESIDE_ITS_PEERS, numbers, *first)
    assert printed == "[1, 2, 3]\n[1, 2, 3]\n[2, 3]\n[(3,)]\nTrue\n"


def test_the_archive_has_sql(calve, archive, numbers):
    query = f"select sum(x) as s from '{numbers}'"
    assert run_alone(calve, archive / "bin/calve", "sql", query) == "s\n6\n"


def test_a_project_finds_the_archive(calve, archive, numbers, tmp_path):
    project = shutil.copytree(ROOT / "examples/cpp", tmp_path / "project")
    # Beyond the example: every header compiles, and the other libraries link, libparquet first.
    headers = sorted(archive.glob("include/calve/*.h"))
    (project / "all.cc").write_text("".join(f"#include <calve/{h.name}>\n" for h in headers))
    with (project / "CMakeLists.txt").open("a") as more:
        more.write("target_sources(count_rows PRIVATE all.cc)\n")
        more.write("target_link_options(count_rows PRIVATE LINKER:--no-as-needed)\n")
        more.write("target_link_libraries(count_rows PRIVATE Parquet::parquet_shared calve::sql)\n")
        more.write("target_link_libraries(count_rows PRIVATE calve::flight)\n")
    compiler = shutil.which("g++", path=PATH) or ENV / "bin/x86_64-conda-linux-gnu-g++"
    configure = [
        *("-S.", "-Bbuilt", "-GNinja", f"-DCMAKE_MAKE_PROGRAM={ENV}/bin/ninja"),
        *(f"-DCMAKE_CXX_COMPILER={compiler}", f"-DCMAKE_PREFIX_PATH={archive}"),
    ]
    for arguments in configure, ["--build", "built"]:
        variables = {**os.environ, "PATH": PATH}
        subprocess.run([ENV / "bin/cmake", *arguments], cwd=project, env=variables, check=True)
    assert run_alone(calve, project / "built/count_rows", numbers, "x > 1") == "2\n"
