"""A slip in a setting's name is an error, but a name that is meant for others is none."""

from pathlib import Path

import pyiceberg.catalog
import pyiceberg.catalog.glue
import pyiceberg.catalog.rest
import pyiceberg.io
import pytest

from tests.e2e.support.program import Calve
from tests.e2e.support.rest import TABLE, config, loaded, run_server
from tests.e2e.support.trips import LIVE_IDS, write_trips

ROWS = len(LIVE_IDS)


@pytest.fixture(scope="module")
def trips(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_trips(tmp_path_factory.mktemp("trips"))


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("s3.endpiont", "s3.endpoint"),
        ("S3_ENDPOINT", "s3.endpoint"),
        ("s3a.endpoint", "s3.endpoint"),
        ("s3.endpoint-url", "s3.endpoint"),
        ("s3.secret-key", "s3.secret-access-key"),
        ("s3.access_key_id", "s3.access-key-id"),
        ("url", "uri"),
        ("warehose", "warehouse"),
        ("gcs.servce.hots", "gcs.service.host"),
        ("adls.sas-tokn.lake", "adls.sas-token.lake"),
        ("headers.X-Own", "header.X-Own"),
        ("read.missing-field-id", "read.missing-field-ids"),
    ],
)
def test_a_near_miss_gets_a_suggestion(calve: Calve, trips: Path, given: str, meant: str) -> None:
    message = calve.fails("count", trips, f"--set={given}=hunter2")
    assert f"'{given}'; did you mean '{meant}'" in message
    assert "hunter2" not in message


def test_every_way_in_checks(calve: Calve, trips: Path) -> None:
    tasks = calve.run("plan", trips).stdout
    for command in (["tables"], ["run"], ["count", "db.t"], ["sql", f"FROM '{trips}'"]):
        assert "did you mean" in calve.fails(*command, "--set=s3.endpiont=x", stdin=tasks)


def test_keys_for_others_pass(calve: Calve, trips: Path) -> None:
    modules = (pyiceberg.io, pyiceberg.catalog, pyiceberg.catalog.glue, pyiceberg.catalog.rest)
    keys = {
        value
        for module in modules
        for name, value in vars(module).items()
        if name.isupper() and isinstance(value, str) and value[:1].islower()
    }
    assert {"s3.resolve-region", "hf.endpoint", "s3.signer.uri"} <= keys
    keys |= {"ugi", "gcs.encryption-key", "glue.account-id", "kms.endpoint", "oss.endpoint"}
    keys |= {"s3.sse.type", "io-impl", "ref", "header.uri", "adls.sas-token.a", "my.own.note"}
    assert calve.count(trips, *(f"--set={key}=" for key in keys)) == ROWS


def test_a_file_and_a_catalog_may_say_anything(calve: Calve, trips: Path) -> None:
    odd = {"s3.endpiont": "x"}
    (calve.folder / ".pyiceberg.yaml").write_text("catalog: {default: {s3.regoin: x}}")
    with run_server() as rest:
        rest.routes = {"/v1/config": config(overrides=odd), TABLE: loaded(trips, config=odd)}
        assert calve.count("db.trips", rest.option) == ROWS
