"""./dev test."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from tools.dev import environment
from tools.dev.build import build
from tools.dev.package import package
from tools.dev.paths import BUILD, JAVA, PYTHON
from tools.dev.process import say, succeeds, tool_variables

SYSTEM_TRUST_STORES = ("/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts")


@dataclass
class Tally:
    """The outcome of several test runners. A test that did not run has failed."""

    passed: int = 0
    failures: list[str] = field(default_factory=list)

    def add(self, runner: str, succeeded: bool, junit_report: Path) -> None:
        try:
            cases = list(ElementTree.parse(junit_report).iter("testcase"))
        except (OSError, ElementTree.ParseError):
            self.failures.append(f"{runner} ended without a report")
            return
        failures = []
        for case in cases:
            name = f"{case.get('classname')}.{case.get('name')}"
            if case.find("failure") is not None or case.find("error") is not None:
                failures.append(name)
            elif case.find("skipped") is not None or case.get("status") == "notrun":
                failures.append(f"{name} was skipped")
        self.passed += len(cases) - len(failures)
        if not cases:
            failures.append(f"{runner} ran no test")
        elif not succeeded and not failures:
            failures.append(f"{runner} failed outside its tests")
        self.failures += failures

    def run_gtest(self, program: Path, variables: Mapping[str, str] | None = None) -> None:
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "report.xml")
            options = ["--gtest_brief=1", f"--gtest_output=xml:{report}"]
            self.add(program.name, succeeds(program, *options, variables=variables), report)

    def run_pytest(self, *arguments: str, variables: Mapping[str, str]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "report.xml")
            command = [str(PYTHON), "-m", "pytest", "--quiet", f"--junit-xml={report}", *arguments]
            self.add("pytest", succeeds(*command, variables=variables), report)

    def conclude(self) -> bool:
        """Prints the outcome, and tells whether everything passed."""
        for failure in self.failures:
            print(f"FAILED {failure}")
        print(f"{self.passed} passed, {len(self.failures)} failed")
        return not self.failures


def java_variables() -> dict[str, str]:
    path = os.pathsep.join([str(JAVA / "bin"), tool_variables()["PATH"]])
    variables = {"JAVA_HOME": str(JAVA / "lib/jvm"), "PATH": path}
    # conda's JDK has its own list of authorities, without those that a site adds for its mirror.
    if store := next(filter(os.path.exists, SYSTEM_TRUST_STORES), None):
        chosen = os.environ.get("MAVEN_OPTS", "")
        variables["MAVEN_OPTS"] = f"-Djavax.net.ssl.trustStore={store} {chosen}"
    return variables


def test(quick: bool) -> bool:
    environment.require(
        "tables",
        "frames",
        "test",
        "shells",
        "postgres",
        *([] if quick else ["minio", "azurite", "java", "ray", "tpch"]),
    )
    build("calve_cli", "calve_python", "calve_tests", "calve_store")
    if not quick:
        package()
    tally = Tally()
    say("Unit tests")
    tally.run_gtest(BUILD / "bin/calve_tests")
    say("Python tests")
    left_out = []
    if quick:
        left_out += ["--ignore=tests/oracle", "--ignore=tests/packages"]
        # Without Ray, its tests cannot even be imported.
        left_out += ["--ignore=tests/e2e/test_ray.py"]
        left_out += ["-m", "not minio and not azurite and not ray"]
    tally.run_pytest(*left_out, variables=java_variables())

    if quick:
        print("--quick left out the tests that need Java, MinIO, Azurite or Ray.")
    return tally.conclude()
