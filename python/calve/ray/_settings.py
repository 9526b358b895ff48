"""The storage settings that travel to workers. No secret is among them."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from calve import InvalidError

# Lists of what is known to be harmless, so that a new kind of secret stays behind unasked.
_OF_THE_TABLE = re.compile(
    r"""
      s3\.(endpoint|region|path-style-access|force-virtual-addressing|anonymous)
    | (s3|client)\.role-(arn|session-name)
    | client\.region
    | client\.assume-role\.(arn|region|session-name|external-id|timeout-sec|tags\..+)
    | (sts|kms)\.endpoint
    | encryption\.kms-(type|impl) | kms\.encryption-algorithm-spec
    | gcs\.(service\.host|user-project|project-id|requester-pays|no-auth)
    | adls\.(account-name|account-host|blob-storage-(authority|scheme)|anon)
    | adls\.connection-string\..+
    | (s3|gcs|adls)\.(max-connections|(connect|request|idle)-timeout)
    | (s3|gcs|adls)\.retry\.(num-retries|outage-timeout|(min|max)-wait-ms)
    | (s3|gcs|adls)\.hedge\.(enabled|min-wait-ms)
    | http-client\.apache\.connection-max-idle-time-ms
    | http-client\.(apache|urlconnection)\.(max-connections|(connection|socket)-timeout-ms)
    """,
    re.VERBOSE,
)
# What holds on the driver's machine may not on a worker's, so these go only when asked to.
_OF_A_MACHINE = re.compile(
    r"(s3|gcs|adls)\.(ca-bundle|proxy-uri)|http-client\.proxy-endpoint|(s3|client)\.profile-name"
)
_ADDRESS = re.compile(r".*(endpoint|host|authority|uri)|adls\.connection-string\..+")
# The marks of a password or a signature in a URL, and of a connection string that is not a URL.
_CREDENTIALS_IN_ADDRESS = re.compile(r"[@?;=]")

# For a setting that the environment can give: its names as a property, then as a variable.
_VARIABLES = (
    (("s3.endpoint",), ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")),
    (
        ("s3.region", "client.region", "client.assume-role.region"),
        ("AWS_REGION", "AWS_DEFAULT_REGION"),
    ),
)


def _is_among(key: str, value: str, *lists: re.Pattern[str]) -> bool:
    if _ADDRESS.fullmatch(key) and _CREDENTIALS_IN_ADDRESS.search(value):
        return False
    return any(keys.fullmatch(key) for keys in lists)


def _from_environment(given: Mapping[str, str]) -> dict[str, str]:
    found = {}
    for keys, names in _VARIABLES:
        value = next(filter(None, map(os.environ.get, names)), None)
        if value and given.keys().isdisjoint(keys):
            found[keys[0]] = value
    return found


@dataclass(frozen=True)
class Settings:
    properties: Mapping[str, str]
    environment: Mapping[str, str]
    """What the driver's variables say, as properties."""
    catalog: str | None
    folder: str
    """The driver's working folder, from which relative paths start."""

    @staticmethod
    def of_driver(
        opened_with: Mapping[str, str], catalog: str | None, for_workers: Mapping[str, str]
    ) -> "Settings":
        for key, value in for_workers.items():
            if not _is_among(key, value, _OF_THE_TABLE, _OF_A_MACHINE):
                raise InvalidError(
                    f"the property {key!r} may hold a secret, and no secret is sent to workers; "
                    "set it in their environment or their .pyiceberg.yaml"
                )

        def harmless(properties: Mapping[str, str]) -> dict[str, str]:
            return {k: v for k, v in properties.items() if _is_among(k, v, _OF_THE_TABLE)}

        chosen = harmless(opened_with) | dict(for_workers)
        return Settings(chosen, harmless(_from_environment(chosen)), catalog, os.getcwd())

    def on_worker(self, through_catalog: bool) -> dict[str, str]:
        """The properties to read with in this process."""
        # A property would win over the catalog's configuration, which a variable must not.
        if through_catalog:
            return dict(self.properties)
        return {**self.environment, **_from_environment(self.properties), **self.properties}
