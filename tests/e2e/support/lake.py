"""A REST catalog whose table db.trips lies in a store that lets only some of its users read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.e2e.support.rest import TABLE, Server, config, loaded, run_server
from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import Request, Stub, run_stub, serve_file

TOKENS = "/v1/oauth/tokens"


@dataclass
class Lake:
    """A user's name is also its token, and the id of the key that is vended to it."""

    folder: Path
    catalog: Server
    store: Stub = field(init=False)
    readers: set[str] = field(default_factory=lambda: {"me"})

    def properties(self, user: str) -> dict[str, str]:
        return {"uri": self.catalog.url, "credential": f"{user}:secret"}

    def options(self, user: str) -> list[str]:
        return [f"--set={key}={value}" for key, value in self.properties(user).items()] + [
            f"--relocate=file://{self.folder}=s3://lake"
        ]

    def load(self, request: Request) -> object:
        settings = {
            "s3.endpoint": self.store.url,
            "s3.hedge.enabled": "false",
            "s3.access-key-id": request.headers["authorization"].removeprefix("Bearer "),
            "s3.secret-access-key": "vended",
        }
        return loaded(self.folder, config=settings)

    def serve(self, request: Request) -> Reply:
        if request.headers["authorization"].split("=")[1].split("/")[0] in self.readers:
            return serve_file(request, self.folder)
        return Reply(403, b"<Error><Code>AccessDenied</Code></Error>")


@contextmanager
def run_lake(folder: Path) -> Iterator[Lake]:
    with run_server() as catalog:
        lake = Lake(folder, catalog)
        catalog.routes = {
            "/v1/config": config(),
            TOKENS: lambda request: {"access_token": request.form["client_id"]},
            TABLE: lake.load,
        }
        with run_stub(lake.serve) as lake.store:
            yield lake
