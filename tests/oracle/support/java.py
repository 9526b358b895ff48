"""Builds the Java oracle into build/oracle, and runs it."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
OUTPUT = PROJECT.parents[1] / "build/oracle"
# The runs are too short for the optimising compiler to pay for itself.
JVM_OPTIONS = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.timezone=UTC")


def run_tool(program: str, *arguments: object) -> None:
    assert shutil.which(program), f"no {program} on PATH: run the tests with ./dev test"
    command = [program, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{program} failed:\n{done.stdout}{done.stderr}"


def _source_hash() -> str:
    sources = [PROJECT / "pom.xml", *PROJECT.glob("src/**/*.java"), *PROJECT.glob("resources/*")]
    digest = hashlib.sha256()
    for path in sorted(sources):
        digest.update(path.name.encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Java:
    classpath: tuple[str, ...]

    @staticmethod
    def build() -> "Java":
        """Runs Maven only if the sources have changed, or a library is gone."""
        maven, stamp = OUTPUT / "maven", OUTPUT / "maven/sources.sha256"

        def classpath() -> tuple[str, ...]:
            return str(maven / "classes"), *(maven / "classpath.txt").read_text().split(os.pathsep)

        OUTPUT.mkdir(parents=True, exist_ok=True)
        with (OUTPUT / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            wanted = _source_hash()
            current = stamp.exists() and stamp.read_text() == wanted
            if not current or not all(map(os.path.exists, classpath())):
                shutil.rmtree(maven, ignore_errors=True)
                run_tool("mvn", "--batch-mode", "--file", PROJECT / "pom.xml", "compile")
                stamp.write_text(wanted)
            return Java(classpath())

    def run(self, *arguments: object) -> None:
        run_tool("java", *self._words(arguments))

    def start(self, *arguments: object) -> subprocess.Popen[str]:
        """With its input and output piped."""
        command = ["java", *self._words(arguments)]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def _words(self, arguments: tuple[object, ...]) -> list[str]:
        classpath = os.pathsep.join(self.classpath)
        return [*JVM_OPTIONS, "-cp", classpath, "calve.oracle.Main", *map(str, arguments)]
