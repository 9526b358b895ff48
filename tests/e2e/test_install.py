"""What `cmake --install` leaves is enough to run the program and to build against the library."""

import re
import subprocess

import pyarrow as pa

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)
find_package(calve 0.1 REQUIRED)
add_executable(user user.cc)
target_link_libraries(user PRIVATE calve::calve calve::sql)
"""
MAIN = """
int main(int, char** argv) {
  if (!calve::SqlSession::Open({}).ok()) return 0;
  const calve::Table table = calve::Table::Open(calve::Runtime(), argv[1]).ValueOrDie();
  return static_cast<int>(table.NewScan().ValueOrDie().Count().ValueOrDie());
}
"""


def test_the_installed_program_runs_and_the_package_links(calve, catalog, tmp_path):
    build, prefix = calve.program.parents[1], tmp_path / "prefix"
    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M))

    def cmake(*arguments):
        subprocess.run([cache["CMAKE_COMMAND"], *arguments], cwd=tmp_path, check=True)

    rows = pa.table({"x": [1, 2, 3]})
    table = catalog.create_table("db.t", rows.schema)
    table.append(rows)
    cmake("--install", build, "--prefix", prefix)
    count = [prefix / "bin/calve", "count", table.metadata_location]
    assert subprocess.check_output(count, env=calve.environment) == b"3\n"
    query = [prefix / "bin/calve", "sql", f"SELECT sum(x) AS s FROM '{table.metadata_location}'"]
    assert subprocess.check_output(query, env=calve.environment) == b"s\n6\n"

    includes = [f"#include <calve/{file.name}>\n" for file in (prefix / "include/calve").iterdir()]
    (tmp_path / "user.cc").write_text("".join(includes) + MAIN)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    cmake(
        *("-S", ".", "-B", "built", "-G", cache["CMAKE_GENERATOR"]),
        *(f"-D{name}={cache[name]}" for name in ("CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM")),
        f"-DCMAKE_PREFIX_PATH={prefix};{cache.get('CMAKE_PREFIX_PATH', '')}",
    )
    cmake("--build", "built")
    user = [tmp_path / "built/user", table.metadata_location]
    assert subprocess.run(user, env=calve.environment, check=False).returncode == 3
