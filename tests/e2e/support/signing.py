"""A table in MinIO, and a remote signer for it whose signatures are botocore's."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.e2e.support.minio import Minio
from tests.e2e.support.program import Calve
from tests.e2e.support.stub import Request
from tools.tables.catalog import new_catalog

FILES = 12
IDS = list(range(FILES))


def table_in(minio: Minio, folder: Path) -> dict[str, Any]:
    """The reply that loads a table with a file for each of `IDS`."""
    with new_catalog(folder, f"s3://{minio.new_bucket()}", **minio.properties) as catalog:
        rows = pa.table({"id": IDS})
        written = catalog.create_table("db.trips", rows.schema)
        with written.update_spec() as update:
            update.add_identity("id")
        written.append(rows)
        return {"metadata": json.loads(written.metadata.model_dump_json())}


def sign(minio: Minio, request: Request) -> dict[str, Any]:
    """The protocol's answer to a request to sign. Every header that it names is signed."""
    asked = json.loads(request.body)
    headers = {name: ",".join(values) for name, values in asked["headers"].items()}
    theirs = AWSRequest(asked["method"], asked["uri"], headers)
    keys = Credentials(minio.access_key, minio.secret_key)
    S3SigV4Auth(keys, "s3", asked["region"]).add_auth(theirs)
    return {"uri": theirs.url, "headers": {name: [value] for name, value in theirs.headers.items()}}


def without_keys(calve: Calve) -> Calve:
    return calve.with_env(AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None)
