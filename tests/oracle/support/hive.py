"""Real Hive Metastores on loopback: see hive/Metastore.java."""

import hashlib
import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.e2e.support.servers import Certificate, find_program
from tests.oracle.support.java import JVM_OPTIONS, OUTPUT, PROJECT, run_tool

POM = PROJECT / "hive/pom.xml"
PASSWORD = "unused"


def classpath(release: str) -> str:
    """Runs Maven only if the libraries have changed, or one is gone."""
    file = OUTPUT / f"{release}-{hashlib.sha256(POM.read_bytes()).hexdigest()[:16]}.txt"
    if not file.exists() or not all(Path(jar).exists() for jar in file.read_text().split(":")):
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
        run_tool("mvn", "-B", "-f", POM, f"-P{release}", goal, f"-Dmdep.outputFile={file}")
    return file.read_text()


@contextmanager
def run_metastore(
    release: str, folder: Path, certificate: Certificate, *arguments: object
) -> Iterator[dict[str, int]]:
    """Gives the ports by name. The certificate is the server's, and the one client's it trusts."""
    store = folder / "keys.p12"
    pem = ["-in", certificate.public, "-inkey", certificate.private]
    openssl = find_program("openssl")
    run_tool(openssl, "pkcs12", "-export", *pem, "-out", store, "-passout", f"pass:{PASSWORD}")
    properties = {
        "javax.net.ssl.keyStore": store,
        "javax.net.ssl.keyStorePassword": PASSWORD,
        "javax.net.ssl.trustStore": store,
        "javax.net.ssl.trustStorePassword": PASSWORD,
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        "datanucleus.schema.autoCreateAll": "true",
        "hive.metastore.schema.verification": "false",
        "hive.metastore.warehouse.dir": f"file:{folder}/warehouse",
    }
    if release == "hive4":
        # The usual one is in Hive's query engine.
        properties["hive.metastore.expression.proxy"] = (
            "org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy"
        )
    command = ["java", *JVM_OPTIONS, *(f"-D{key}={value}" for key, value in properties.items())]
    command += ["-cp", classpath(release), str(POM.with_name("Metastore.java"))]
    log = folder / "server.log"
    with (
        log.open("wb") as errors,
        subprocess.Popen(
            [*command, *map(str, arguments)],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as server,
    ):
        try:
            ports = next((line for line in server.stdout if line.startswith(b'{"plain"')), None)
            assert ports, log.read_text()
            yield json.loads(ports)
        finally:
            server.kill()
