"""calve inside stock DuckDB: from the wheel in Python, and from the archive in JDBC and ADBC."""

import json
import shutil
import subprocess
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from bench.harness import answers, duckdb_peer
from tests.packages.conftest import only
from tests.packages.support import run_alone
from tools.dev import duckdb_files, environment, pins
from tools.dev.paths import BUILD

RELEASES = duckdb_files.releases()
JDBC = "org.duckdb:duckdb_jdbc:2.0.0.1"
TPCH_TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]

THROUGH_ATTACH = """
import csv, io, json, sys
import calve, duckdb

connection = duckdb.connect(config={"autoinstall_known_extensions": False})
calve.register(connection)
connection.execute("ATTACH 'default' AS lake (TYPE calve); USE lake.db")
for query in json.load(open(sys.argv[1])):
    text = io.StringIO()
    csv.writer(text).writerows([["header"], *connection.sql(query).fetchall()])
    print(json.dumps(text.getvalue()))
"""

THROUGH_ADBC = """
import sys
import adbc_driver_manager.dbapi, pyarrow

options = {"allow_unsigned_extensions": "true", "autoinstall_known_extensions": "false"}
with adbc_driver_manager.dbapi.connect(
    driver=sys.argv[1], entrypoint="duckdb_adbc_init", db_kwargs=options, autocommit=True
) as connection, connection.cursor() as cursor:
    for statement in sys.argv[2:]:
        cursor.execute(statement)
    print(cursor.fetchall())
"""

BOTH_WAYS = """
import sys
import calve, duckdb

print(calve.sql("SELECT version(), sum(x) FROM t", tables={"t": sys.argv[1]}).fetchall())
calve.register(duckdb.default_connection())
scan = calve.open(sys.argv[1]).scan()
print(scan.to_duckdb().filter("x > 2").fetchall(), scan.metrics["rows"])
"""


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def venv(new_venv, release):
    adbc = pins.read_pins(environment.PINS / "wheel-test.txt")["adbc"]
    return new_venv("duckdb,pyarrow", duckdb=release, **adbc)


def test_the_22_answers_of_tpch_through_attach(calve, wheel, catalog, tmp_path):
    """The data, the queries and the answers are those of DuckDB's TPC-H extension."""
    copies = "".join(f"COPY {name} TO '{tmp_path}/{name}.parquet';" for name in TPCH_TABLES)
    cases = duckdb_peer.ask_tpch(
        f"CREATE TABLE made AS FROM dbgen(sf = 0.1); {copies}"
        "SELECT query, answer FROM tpch_queries() JOIN tpch_answers() USING (query_nr) "
        "WHERE scale_factor = 0.1 ORDER BY query_nr"
    )
    for name in TPCH_TABLES:
        rows = pq.read_table(tmp_path / f"{name}.parquet")
        catalog.create_table(f"db.{name}", rows.schema).append(rows)
    (tmp_path / "queries.json").write_text(json.dumps([case["query"] for case in cases]))
    configured = calve.with_env(PYICEBERG_CATALOG__DEFAULT__URI=catalog.properties["uri"])
    printed = run_alone(configured, wheel.python, "-c", THROUGH_ATTACH, tmp_path / "queries.json")
    assert len(cases) == 22
    for number, (line, case) in enumerate(zip(printed.splitlines(), cases, strict=True), 1):
        expected = answers.parse(case["answer"].encode(), delimiter="|")
        assert expected
        assert answers.difference(answers.parse(json.loads(line).encode()), expected) is None, (
            number
        )


def test_the_wheel_has_sql_on_each_release(calve, venv, release, numbers):
    printed = run_alone(calve, venv.python, "-c", BOTH_WAYS, numbers)
    assert printed == f"[('v{release}', 6)]\n[(3,)] 1\n"
    query = f"SELECT version() AS v, sum(x) AS s FROM '{numbers}'"
    assert run_alone(calve, venv.calve, "sql", query) == f"v,s\nv{release},6\n"
    assert "nowhere" in replace(calve, program=venv.calve).fails("sql", "FROM nowhere")


def test_a_catalog_on_each_release(calve, venv, catalog, numbers):
    catalog.create_namespace("db.inner")
    catalog.register_table("db.inner.numbers", numbers)
    script = """
        SELECT count(*) AS n FROM db.inner.numbers AT (TIMESTAMP => now()), db.numbers.snapshots;
        USE db; SHOW TABLES; SELECT max(x) AS x FROM numbers JOIN range(2) ON x = range"""
    printed = run_alone(calve, venv.calve, "sql", script, f"--set=uri={catalog.properties['uri']}")
    assert printed == "n\n3\nname\nnumbers\nx\n1\n"


def test_the_wheel_says_what_sql_needs(calve, new_venv):
    venv = new_venv("pyarrow")
    program = replace(calve, program=venv.calve)
    assert "pip install 'calve[duckdb]'" in program.fails("sql", "SELECT 1")
    venv.install(f"duckdb=={duckdb_peer.VERSION}")
    known = f"built for DuckDB {', '.join(RELEASES)}, and this is DuckDB {duckdb_peer.VERSION}"
    assert known in program.fails("sql", "SELECT 1")


def test_the_extra_takes_just_the_releases_that_are_built(wheel_file):
    with zipfile.ZipFile(wheel_file) as wheel:
        (name,) = (name for name in wheel.namelist() if name.endswith("/METADATA"))
        assert f"duckdb<={RELEASES[-1]},>={RELEASES[0]};" in wheel.read(name).decode()


def test_no_private_key_is_shipped(wheel_file):
    with zipfile.ZipFile(wheel_file) as wheel, tarfile.open(only("*.tar.gz")) as archive:
        files = [wheel.read(name) for name in wheel.namelist() if "/lib/duckdb/" in name]
        files += [
            archive.extractfile(one).read()
            for one in archive
            if "/lib/duckdb/" in one.name and one.isfile()
        ]
    assert len(files) == 2 * (len(RELEASES) + 1)
    assert not any(b"PRIVATE KEY" in content for content in files)


def statements(archive, release, catalog):
    return [
        f"LOAD '{archive}/lib/duckdb/v{release}/linux_amd64/calve.duckdb_extension'",
        f"ATTACH '' AS lake (TYPE calve, uri '{catalog.properties['uri']}')",
        "SELECT sum(x)::INT FROM lake.db.numbers WHERE x > 1",
    ]


def test_a_query_through_adbc(calve, archive, venv, release, catalog, numbers):
    drivers = list(venv.python.parents[1].glob("lib/*/site-packages/_duckdb.*.so"))
    assert drivers
    if release == RELEASES[0]:
        drivers.append(shutil.copy(duckdb_files.library_folder() / "libduckdb.so", calve.folder))
    for driver in drivers:
        script = ["-c", THROUGH_ADBC, driver, *statements(archive, release, catalog)]
        assert run_alone(calve, venv.python, *script) == "[(5,)]\n"


def test_a_query_through_jdbc(calve, archive, catalog, numbers):
    copy = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
    options = [f"-Dartifact={JDBC}", f"-DoutputDirectory={BUILD}/jdbc"]
    subprocess.run(["mvn", "--batch-mode", "--quiet", copy, *options], cwd=calve.folder, check=True)
    jar = BUILD / f"jdbc/duckdb_jdbc-{JDBC.rpartition(':')[2]}.jar"
    java = replace(calve, program=shutil.which("java"))
    source = Path(__file__).with_name("java") / "Query.java"
    printed = java.text("-cp", jar, source, *statements(archive, RELEASES[0], catalog))
    assert printed == "5\nnumbers x\n"
