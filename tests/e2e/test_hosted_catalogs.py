"""Each recipe of the manual, with only its hosts replaced, against a script of its service."""

import re
from urllib.parse import unquote

import pytest
from pyarrow.fs import FileSelector

from tests.e2e.support.hosted import SERVICES, Stage, bearer
from tests.e2e.support.minio import REGION
from tests.e2e.support.rest import loaded, run_server
from tests.e2e.support.servers import Reply
from tests.e2e.support.signing import IDS, table_in, without_keys
from tests.e2e.support.trips import LIVE_IDS, ids_of, write_trips
from tools.dev.paths import ROOT


def recipes() -> dict[str, list[str]]:
    """The settings in the second column of the table of services."""
    page = (ROOT / "docs/configuration.md").read_text()
    rows = page.split("\n| Service |")[1].split("\n\n")[0].splitlines()[2:]
    cells = (row.split("|") for row in rows)
    return {name.strip(): re.findall(r"`(.+?)`", settings) for _, name, settings, *_ in cells}


def follow(service, server):
    """The recipe's arguments."""
    local = (re.sub(r"https?://[^/]+", server.url, setting) for setting in recipes()[service])
    return ["--set=" + setting.replace("REGION", REGION) for setting in local]


@pytest.fixture(scope="module")
def table(minio, tmp_path_factory):
    folder = tmp_path_factory.mktemp("catalog")
    reply = table_in(minio, folder)
    # Glue's copy of the metadata is not trusted.
    metadata = reply["metadata"]["location"].removeprefix("s3://") + "/metadata"
    from_store = minio.filesystem().get_file_info(FileSelector(metadata))
    newest = max(file.path for file in from_store if file.path.endswith(".metadata.json"))
    return reply | {"metadata-location": f"s3://{newest}"}


def test_every_recipe_has_its_script():
    assert list(recipes()) == list(SERVICES)


@pytest.mark.parametrize(
    ("service", "vends", "has_keys"),
    [
        ("Glue", True, True),
        ("Glue", False, True),
        ("S3 Tables", False, True),
        ("Polaris", True, False),
        ("Polaris", False, True),
        ("Snowflake", True, False),
        ("Unity", True, False),
        ("Lakekeeper", True, False),
        ("Lakekeeper", False, False),
        ("Nessie", True, False),
        ("Nessie", False, False),
        ("R2", True, False),
    ],
)
def test_on_s3(calve, minio, table, service, vends, has_keys):
    calve = calve.with_env(**minio.variables) if has_keys else without_keys(calve)
    with run_server() as server:
        SERVICES[service](Stage(server, minio, table, vends))
        assert calve.text("tables", *follow(service, server)) == "db.trips\n"
        assert ids_of(calve.scan("db.trips", *follow(service, server))) == IDS


@pytest.mark.parametrize(
    ("service", "vends", "root"),
    [
        ("BigLake", True, "gs://BUCKET"),
        ("BigLake", False, "gs://BUCKET"),
        ("OneLake", False, "abfss://workspace@onelake.dfs.fabric.microsoft.com"),
    ],
)
def test_on_google_and_azure(calve, tmp_path, service, vends, root):
    def serve(request):
        if not bearer("vended" if vends else "issued")(request):
            return Reply(401)
        return Reply(200, (tmp_path / unquote(request.path).partition("/trips/")[2]).read_bytes())

    with run_server() as server, run_server() as store:
        store.routes["*"] = serve
        SERVICES[service](Stage(server, None, loaded(write_trips(tmp_path)), vends))
        machine = calve.with_env(
            GCE_METADATA_HOST=server.url.removeprefix("http://"),
            STORAGE_EMULATOR_HOST=None,
            PYICEBERG_CATALOG__DEFAULT__GCS__SERVICE__HOST=store.url,
            AZURE_STORAGE_CONNECTION_STRING=f"BlobEndpoint={store.url};AccountName=onelake",
            AZURE_AUTHORITY_HOST=server.url,
            AZURE_TENANT_ID="TENANT",
            AZURE_CLIENT_ID="ID",
            AZURE_CLIENT_SECRET="SECRET",
        )
        assert machine.text("tables", *follow(service, server)) == "db.trips\n"
        moved = f"--relocate={tmp_path}={root}/trips"
        assert ids_of(machine.scan("db.trips", *follow(service, server), moved)) == LIVE_IDS
