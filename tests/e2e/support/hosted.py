"""Scripted catalogs, each with the paths, login and habits of one hosted service.

Polaris, Lakekeeper and Nessie follow their source. The others have the paths, logins and prefixes
that documents, clients and users' reports give. Assumed from the protocol are Snowflake's prefix,
BigLake's refusal to vend, and the shapes of replies. Names in capitals are the placeholders of the
manual's recipes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from tests.e2e.support.minio import REGION, Minio
from tests.e2e.support.rest import Server, config, error, signer
from tests.e2e.support.servers import Reply
from tests.e2e.support.signing import sign
from tests.e2e.support.stub import Request

Json = dict[str, Any]
Route = Callable[[Request], object]
ISSUED = {"access_token": "issued", "token_type": "bearer", "expires_in": 3600}


def bearer(token: str) -> Callable[[Request], bool]:
    return lambda request: request.headers.get("authorization") == f"Bearer {token}"


def delegation(request: Request) -> list[str]:
    return request.headers.get("x-iceberg-access-delegation", "").split(",")


@dataclass
class Stage:
    server: Server
    minio: Minio
    table: Json
    """The reply that loads db.trips, with no access to its files."""
    vends: bool
    """Whether the service is set up to hand out credentials."""

    def catalog(
        self, root: str, warehouse: str, prefix: str, admits: Callable[[Request], bool], load: Route
    ) -> None:
        def configured(request: Request) -> object:
            known = request.query.get("warehouse") == warehouse
            return config(overrides={"prefix": prefix}) if known else error(404, "no warehouse")

        spaces = f"{root}/v1/{prefix}/namespaces"
        for path, route in {
            f"{root}/v1/config": configured,
            spaces: lambda r: {"namespaces": [] if "parent" in r.query else [["db"]]},
            f"{spaces}/db/tables": lambda _: {"identifiers": [{"name": "trips"}]},
            f"{spaces}/db/tables/trips": load,
        }.items():
            self.route(path, admits, route)

    def route(self, path: str, admits: Callable[[Request], bool], route: Route) -> None:
        self.server.routes[path] = lambda r: route(r) if admits(r) else error(401)

    def tokens(self, path: str, headers: dict[str, str] | None = None, **form: str) -> None:
        """Only for this very form."""

        def admits(request: Request) -> bool:
            is_form = request.form == {"grant_type": "client_credentials", **form}
            return is_form and (headers or {}).items() <= request.headers.items()

        self.route(path, admits, lambda _: ISSUED)

    def keys_if_asked(self, request: Request) -> Json:
        if "vended-credentials" not in delegation(request):
            return self.table
        grant = {"prefix": self.table["metadata"]["location"], "config": self.minio.properties}
        return self.table | {"storage-credentials": [grant]}

    def signing(self, root: str, endpoint: str) -> Json:
        return {
            "s3.endpoint": self.minio.endpoint + "/",
            "s3.path-style-access": "true",
            "s3.remote-signing-enabled": "true",
            "s3.signer": "S3V4RestSigner",
            "s3.signer.uri": f"{self.server.url}{root}/",
            "s3.signer.endpoint": endpoint,
        }

    def signed_for(self, service: str) -> Callable[[Request], bool]:
        wanted = [self.minio.access_key, REGION, service]
        return lambda request: signer(request, self.minio.secret_key) == wanted


def glue(stage: Stage) -> None:
    def load(request: Request) -> object:
        # It takes no header for a request to vend.
        if delegation(request) == ["none"]:
            return stage.table
        if stage.vends:
            return stage.table | {"config": stage.minio.properties}
        return error(403, "Insufficient Lake Formation permission(s)")

    stage.catalog("/iceberg", "ACCOUNT", "catalogs/ACCOUNT", stage.signed_for("glue"), load)


def s3_tables(stage: Stage) -> None:
    arn = f"arn:aws:s3tables:{REGION}:ACCOUNT:bucket/BUCKET"
    admits = stage.signed_for("s3tables")
    stage.catalog("/iceberg", arn, quote(arn, safe=""), admits, lambda _: stage.table)


def polaris(stage: Stage) -> None:
    """As in production, where every request must name its realm."""
    realm = {"polaris-realm": "REALM"}

    def admits(request: Request) -> bool:
        return bearer("issued")(request) and realm.items() <= request.headers.items()

    def load(request: Request) -> object:
        if stage.vends or delegation(request) == [""]:
            return stage.keys_if_asked(request)
        return error(400, "Credential vending was requested, but no credentials are available")

    client = {"client_id": "ID", "client_secret": "SECRET", "scope": "PRINCIPAL_ROLE:ALL"}
    stage.tokens("/api/catalog/v1/oauth/tokens", realm, **client)
    stage.catalog("/api/catalog", "CATALOG", "CATALOG", admits, load)


def snowflake(stage: Stage) -> None:
    root = "/polaris/api/catalog"
    stage.tokens(f"{root}/v1/oauth/tokens", client_secret="TOKEN", scope="session:role:ROLE")
    stage.catalog(root, "DATABASE", "DATABASE", bearer("issued"), stage.keys_if_asked)


def unity(stage: Stage) -> None:
    reply = stage.table | {"config": stage.minio.properties | {"client.region": REGION}}
    root = "/api/2.1/unity-catalog/iceberg-rest"
    stage.catalog(root, "CATALOG", "catalogs/CATALOG", bearer("TOKEN"), lambda _: reply)


def lakekeeper(stage: Stage) -> None:
    """Without STS it signs, whatever was asked for. It allows caching among the signed headers."""
    endpoint = "v1/signer/0191/tabular-id/0192/v1/aws/s3/sign"
    said = stage.signing("/catalog", endpoint)
    said |= {"signer.uri": said["s3.signer.uri"], "signer.endpoint": endpoint}

    def signed(request: Request) -> Json:
        reply = sign(stage.minio, request)
        reply["headers"]["Cache-Control"] = ["private"]
        return reply

    def load(request: Request) -> Json:
        return stage.keys_if_asked(request) if stage.vends else stage.table | {"config": said}

    stage.tokens("/TOKEN_PATH", client_id="ID", client_secret="SECRET", scope="lakekeeper")
    stage.catalog("/catalog", "WAREHOUSE", "0191", bearer("issued"), load)
    stage.route(f"/catalog/{endpoint}", bearer("issued"), signed)


def nessie(stage: Stage) -> None:
    """It gives only the kinds of access that a header names."""
    prefix = "BRANCH%7CWAREHOUSE"
    endpoint = f"v1/{prefix}/s3sign/opaque"

    def load(request: Request) -> Json:
        said = stage.signing("/iceberg", endpoint)
        if not {"", "remote-signing"} & {*delegation(request)}:
            said = {"s3.endpoint": said["s3.endpoint"], "s3.remote-signing-enabled": "false"}
        return (stage.keys_if_asked(request) if stage.vends else stage.table) | {"config": said}

    stage.catalog("/iceberg", "WAREHOUSE", prefix, bearer("TOKEN"), load)
    stage.route(f"/iceberg/{endpoint}", bearer("TOKEN"), lambda r: sign(stage.minio, r))
    routes = stage.server.routes
    del routes["/iceberg/v1/config"]
    said = config(defaults={"prefix": prefix}, overrides={"uri": f"{stage.server.url}/iceberg/"})
    stage.route("/iceberg/BRANCH/v1/config", bearer("TOKEN"), lambda _: said)


def biglake(stage: Stage) -> None:
    def admits(request: Request) -> bool:
        return bearer("issued")(request) and request.headers.get("x-goog-user-project") == "PROJECT"

    def load(request: Request) -> object:
        if stage.vends != ("vended-credentials" in delegation(request)):
            return error(400, "X-Iceberg-Access-Delegation does not suit the credential mode")
        grants = [{"prefix": "gs://BUCKET", "config": {"gcs.oauth2.token": "vended"}}]
        return stage.table | ({"storage-credentials": grants} if stage.vends else {})

    metadata = "/computeMetadata/v1/instance/service-accounts/default/token"
    stage.server.routes[metadata] = Reply(200, ISSUED, {"Metadata-Flavor": "Google"})
    prefix = "projects/1/catalogs/BUCKET"
    stage.catalog("/iceberg/v1/restcatalog", "gs://BUCKET", prefix, admits, load)


def onelake(stage: Stage) -> None:
    scope = "https://storage.azure.com/.default"
    stage.tokens("/TENANT/oauth2/v2.0/token", client_id="ID", client_secret="SECRET", scope=scope)
    item = "WORKSPACE_ID/ITEM_ID"
    stage.catalog("/iceberg", item, item, bearer("issued"), lambda _: stage.table)


def r2(stage: Stage) -> None:
    """It names a signer in its configuration, and then turns signing off (iceberg-go, PR 744)."""
    said = stage.minio.properties | {"s3.region": "auto", "s3.remote-signing-enabled": "false"}
    reply = stage.table | {"config": said}
    stage.catalog("/ACCOUNT/BUCKET", "ACCOUNT_BUCKET", "0193", bearer("TOKEN"), lambda _: reply)
    path = "/ACCOUNT/BUCKET/v1/config"
    plain = stage.server.routes[path]
    signs = {"defaults": {"s3.signer.uri": f"{stage.server.url}/ACCOUNT/BUCKET"}}
    stage.route(path, bearer("TOKEN"), lambda request: plain(request) | signs)


SERVICES: dict[str, Callable[[Stage], None]] = {
    "Glue": glue,
    "S3 Tables": s3_tables,
    "Polaris": polaris,
    "Snowflake": snowflake,
    "Unity": unity,
    "Lakekeeper": lakekeeper,
    "Nessie": nessie,
    "BigLake": biglake,
    "OneLake": onelake,
    "R2": r2,
}
