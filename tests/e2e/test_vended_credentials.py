"""Credentials that a REST catalog vends: MinIO's temporary keys, behind a gate that ends them."""

import itertools
import json
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import boto3
import pytest

from tests.e2e.support.minio import REGION, Minio
from tests.e2e.support.program import Calve
from tests.e2e.support.rest import TABLE, Server, config, error, in_turn, loaded, run_server
from tests.e2e.support.servers import Reply
from tests.e2e.support.signing import FILES, IDS, table_in
from tests.e2e.support.stub import Request, relay_to
from tests.e2e.support.trips import LIVE_IDS, ids_of, write_trips

Json = dict[str, Any]
CREDENTIALS = f"{TABLE}/credentials"
# One file at a time, so that a scan spans several keys however fast it runs.
SLOWLY = ("--threads=1", "--open-ahead=0")


@pytest.fixture(scope="module")
def table(minio: Minio, tmp_path_factory: pytest.TempPathFactory) -> Json:
    return table_in(minio, tmp_path_factory.mktemp("catalog"))


@dataclass
class Gate:
    """Passes requests on to MinIO, until their key has been used `uses` times."""

    minio: Minio
    url: str
    uses: int = 4
    code: tuple[int, str] = (400, "ExpiredToken")
    left: dict[str, int] = field(default_factory=dict)
    expired: set[str] = field(default_factory=set)
    secrets: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.sts = boto3.client(
            "sts",
            endpoint_url=self.minio.endpoint,
            region_name=REGION,
            aws_access_key_id=self.minio.access_key,
            aws_secret_access_key=self.minio.secret_key,
        )

    @property
    def settings(self) -> dict[str, str]:
        # A hedge, which a busy machine brings about, would be one more use of a key.
        return {"s3.endpoint": self.url, "s3.hedge.enabled": "false"}

    def keys(self) -> dict[str, str]:
        role = {"RoleArn": "arn:aws:iam::1:role/reader", "RoleSessionName": "test"}
        keys = self.sts.assume_role(**role)["Credentials"]
        self.left[keys["AccessKeyId"]] = self.uses
        self.secrets += [keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"]]
        return {
            "s3.access-key-id": keys["AccessKeyId"],
            "s3.secret-access-key": keys["SecretAccessKey"],
            "s3.session-token": keys["SessionToken"],
        }

    def grant(self, prefix: str = "s3") -> Json:
        return {"storage-credentials": [{"prefix": prefix, "config": self.keys()}]}

    def answer(self, request: Request) -> Reply | None:
        key = request.headers["authorization"].split("=")[1].split("/")[0]
        if self.left.get(key) == 0:
            self.expired.add(key)
            return Reply(self.code[0], f"<Error><Code>{self.code[1]}</Code></Error>".encode())
        if key in self.left:
            self.left[key] -= 1
        return relay_to(self.minio.endpoint)(request)


@pytest.fixture
def gate(minio: Minio) -> Iterator[Gate]:
    with run_server() as server:
        gate = Gate(minio, server.url)
        server.routes["*"] = gate.answer
        yield gate


@pytest.fixture
def rest(table: Json, gate: Gate) -> Iterator[Server]:
    with run_server() as server:
        server.routes = {
            "/v1/config": config("GET /credentials", defaults=gate.settings),
            TABLE: lambda _: table | gate.grant(),
            CREDENTIALS: lambda _: gate.grant(),
        }
        yield server


# MinIO answers the second way.
@pytest.mark.parametrize("code", [(400, "ExpiredToken"), (403, "InvalidAccessKeyId")])
def test_a_scan_outlives_its_credentials(
    calve: Calve, rest: Server, gate: Gate, code: tuple[int, str]
) -> None:
    gate.code = code
    assert ids_of(calve.scan("db.trips", rest.option, *SLOWLY)) == IDS
    assert len(gate.expired) >= 2
    assert len(rest.seen(CREDENTIALS)) == len(gate.expired)
    assert len(rest.seen(TABLE)) == 1


def test_parallel_requests_share_one_renewal(calve: Calve, rest: Server, gate: Gate) -> None:
    def lasting(_: Request) -> Json:
        gate.uses = 1000
        return gate.grant()

    rest.routes[CREDENTIALS] = lasting
    assert ids_of(calve.scan("db.trips", rest.option, "--threads=4")) == IDS
    assert len(rest.seen(CREDENTIALS)) == 1


def test_renewal_by_reloading_stays_on_its_snapshot(
    calve: Calve, rest: Server, gate: Gate, table: Json
) -> None:
    emptied = table["metadata"] | {"current-snapshot-id": -1, "refs": {}}
    metadata = in_turn(table["metadata"], emptied)
    rest.routes["/v1/config"] = config()
    rest.routes[TABLE] = lambda request: {
        "metadata": metadata(request),
        "config": gate.keys() | gate.settings,
    }
    assert ids_of(calve.scan("db.trips", rest.option, *SLOWLY)) == IDS
    assert len(gate.expired) >= 2
    assert rest.seen(CREDENTIALS) == []


@pytest.mark.parametrize(
    "shape", [(), ("--shards=1", "--output=out"), ("--shards=1", "--output=out", "--planning=lazy")]
)
def test_a_worker_outlives_its_credentials(
    calve: Calve, rest: Server, gate: Gate, shape: tuple[str, ...]
) -> None:
    calve = calve.with_env(
        PYICEBERG_CATALOG__LAKE__URI=rest.url, PYICEBERG_CATALOG__LAKE__TOKEN="bearer-secret"
    )
    work = calve.run("plan", "db.trips", "--catalog=lake", *shape).stdout
    if shape:
        [shard] = calve.folder.glob("out/*")
        work = shard.read_bytes()
    for secret in [*gate.secrets, "bearer-secret", "127.0.0.1"]:
        assert secret.encode() not in work
    gate.expired.clear()
    assert ids_of(calve.arrow("run", *SLOWLY, stdin=work)) == IDS
    assert len(gate.expired) >= 2


def test_a_stated_expiry_is_not_waited_for(
    calve: Calve, rest: Server, gate: Gate, table: Json
) -> None:
    gate.uses = 0
    stale = gate.keys() | {"s3.session-token-expires-at-ms": str(int(time.time() - 5) * 1000)}
    gate.uses = 1000
    rest.routes[TABLE] = table | {"config": stale}
    assert ids_of(calve.scan("db.trips", rest.option)) == IDS
    assert gate.expired == set()


def test_the_longest_prefix_wins_and_config_comes_last(
    calve: Calve, rest: Server, gate: Gate, table: Json
) -> None:
    gate.uses = 1000
    location = table["metadata"]["location"]
    prefixes = [location + "/data/", location.replace("s3:", "s3a:"), location + "/data/other"]
    keys = [gate.keys() for _ in range(4)]
    listed = [{"prefix": p, "config": k} for p, k in zip(prefixes, keys, strict=False)]
    rest.routes[TABLE] = table | {"storage-credentials": listed, "config": keys[3]}
    assert ids_of(calve.scan("db.trips", rest.option)) == IDS
    assert [1000 - left for left in gate.left.values()] == [FILES, 2, 0, 0]


def test_a_plans_own_credentials(
    calve: Calve, rest: Server, gate: Gate, table: Json, minio: Minio
) -> None:
    rest.routes[TABLE] = table | {"config": minio.properties}
    tasks = [json.loads(line) for line in calve.text("plan", "db.trips", rest.option).splitlines()]
    plan = {"status": "completed", "plan-id": "p1", "file-scan-tasks": tasks}
    rest.routes["/v1/config"] = config("POST /plan", defaults=gate.settings)
    rest.routes[TABLE] = table | {"config": {"scan-planning-mode": "server"}}
    rest.routes[f"{TABLE}/plan"] = plan | gate.grant()
    assert ids_of(calve.scan("db.trips", rest.option, *SLOWLY)) == IDS
    assert [request.query for request in rest.seen(CREDENTIALS)] == [{"planId": "p1"}] * 2

    # Two plans share the table's store, and only the first can still be renewed.
    plan_ids = itertools.count(1)
    rest.routes[f"{TABLE}/plan"] = lambda _: plan | {"plan-id": f"p{next(plan_ids)}"} | gate.grant()
    rest.routes[CREDENTIALS] = lambda r: gate.grant() if r.query["planId"] == "p1" else error(404)
    union = "FROM db.trips WHERE id < 6 UNION ALL FROM db.trips WHERE id >= 6"
    assert ids_of(calve.arrow("sql", union, rest.option, *SLOWLY)) == IDS
    assert {"planId": "p2"} in [request.query for request in rest.seen(CREDENTIALS)]


def test_a_failed_renewal_fails_the_scan(calve: Calve, rest: Server, gate: Gate) -> None:
    rest.routes[CREDENTIALS] = error(403, "revoked")
    message = calve.fails("scan", "db.trips", rest.option, *SLOWLY)
    assert "cannot renew" in message
    assert "revoked" in message
    assert not any(secret in message for secret in gate.secrets)


@pytest.mark.parametrize("root", ["gs://bucket", "abfss://box@account.dfs.core.windows.net"])
def test_tokens_for_gcs_and_azure(calve: Calve, tmp_path: Path, root: str) -> None:
    uses: Counter[str] = Counter()
    refused: dict[str, str] = {}
    numbers = itertools.count()

    def grant(_: Request) -> Json:
        token = f"token{next(numbers)}"
        keys = {
            "gcs.oauth2.token": token,
            "adls.sas-token.account.dfs.core.windows.net": f"sv=1&sig={token}",
            "adls.sas-token.other.dfs.core.windows.net": "sv=1&sig=other",
        }
        return {"storage-credentials": [{"prefix": f"{root}/trips", "config": keys}]}

    def serve(request: Request) -> Reply:
        token = request.query.get("sig") or request.headers["authorization"].split()[1]
        uses[token] += 1
        # Real tokens end by the clock, so a request that others overtook does not outlive two.
        if uses[token] > 5 and refused.setdefault(request.path, token) == token:
            return Reply(401, b"")
        data = (tmp_path / unquote(request.path).partition("/trips/")[2]).read_bytes()
        return Reply(200, data)

    with run_server() as rest, run_server() as store:
        store.routes["*"] = serve
        table = loaded(write_trips(tmp_path))
        hosts = {"gcs.service.host": store.url, "adls.connection-string.account": store.url}
        rest.routes = {"/v1/config": config(defaults=hosts), TABLE: lambda r: table | grant(r)}
        moved = f"--relocate=file://{tmp_path}={root}/trips"
        assert ids_of(calve.scan("db.trips", rest.option, moved, *SLOWLY)) == LIVE_IDS
    assert {"token0", "token1", "token2"} <= uses.keys()
    assert "other" not in uses
