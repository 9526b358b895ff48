"""Compiles the benchmarks' Java programs against the oracle and its libraries."""

import os
from pathlib import Path

from tests.oracle.support.java import Java
from tools.dev.paths import JAVA, ROOT
from tools.dev.process import run
from tools.dev.testing import java_variables


def compile_java(source: str, folder: Path) -> list[str]:
    """Puts the classes into `folder`. Gives a command that lacks only a class and its arguments."""
    os.environ.update(java_variables())
    classpath = os.pathsep.join([str(folder), *Java.build().classpath])
    run(JAVA / "bin/javac", "-proc:none", "-cp", classpath, "-d", folder, ROOT / source)
    return [str(JAVA / "bin/java"), "-cp", classpath]
