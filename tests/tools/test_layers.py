import pytest

from tools.dev.layers import VALUES, LayerCheck

PUBLIC = {"options.h": VALUES, "metrics.h": "runtime", "table.h": "scan"}
HEADERS = [
    *(f"src/{layer}/x.h" for layer in ["runtime", "io", "read", "inspect", "cli", "sql", "misc"]),
    "src/base/x.h",
    *(f"include/calve/{name}" for name in [*PUBLIC, "new.h"]),
    "tests/unit/support/x.h",
]


def faults(root, file, text):
    for name in [*HEADERS, file]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text if name == file else "")
    check = LayerCheck(root, PUBLIC)
    assert check.covers(root / file)
    return list(check.faults(root / file))


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("src/io/a.cc", '#include "runtime/x.h"'),
        ("src/io/a.cc", '#include "io/x.h"'),
        ("src/io/a.cc", "#include <arrow/io/file.h>"),
        ("src/io/a.cc", '// #include "read/x.h"'),
        ("src/read/parquet/a.cc", '#include "read/x.h"'),
        ("src/runtime/a.cc", '#include "calve/options.h"'),
        ("src/io/a.cc", '#include "calve/metrics.h"'),
        ("src/cli/a.cc", '#include "calve/table.h"'),
        ("src/cli/a.cc", '#include "cli/x.h"'),
        ("src/cli/a.cc", '#include "base/x.h"'),
        ("include/calve/table.h", '#include "calve/metrics.h"'),
    ],
)
def test_allowed(tmp_path, file, line):
    assert faults(tmp_path, file, line) == []


@pytest.mark.parametrize(
    ("file", "line", "reason"),
    [
        ("src/io/a.cc", '#include "read/x.h"', "read is not above io"),
        ("src/io/a.h", " #  include <read/x.h>", "read is not above io"),
        ("src/io/a.cc", '#include "../read/x.h"', "read is not above io"),
        ("src/io/a.cc", '#include "calve/table.h"', "scan is not above io"),
        ("src/output/a.cc", '#include "inspect/x.h"', "inspect is not above output"),
        ("src/output/a.cc", '#include "cli/x.h"', "cli is not above output"),
        ("src/cli/a.cc", '#include "runtime/x.h"', "a front end uses only"),
        ("src/base/a.cc", '#include "runtime/x.h"', "runtime is not above base"),
        ("src/cli/a.cc", '#include "sql/x.h"', "a front end uses only"),
        ("include/calve/table.h", '#include "runtime/x.h"', "only public headers"),
        ("include/calve/options.h", '#include "calve/metrics.h"', "runtime is not above values"),
        ("src/io/a.cc", '#include "calve/new.h"', "belongs to no layer"),
        ("src/io/a.cc", '#include "misc/x.h"', "belongs to no layer"),
        ("src/io/a.cc", '#include "../../tests/unit/support/x.h"', "belongs to no layer"),
    ],
)
def test_refused(tmp_path, file, line, reason):
    [fault] = faults(tmp_path, file, f"#pragma once\n{line}\n")
    assert fault.startswith(f"{file}:2: ")
    assert reason in fault


@pytest.mark.parametrize(
    "file", ["src/misc/a.cc", "src/a.cc", "include/calve/new.h", "include/a.h"]
)
def test_every_file_needs_a_layer(tmp_path, file):
    [fault] = faults(tmp_path, file, "")
    assert "belongs to no layer" in fault


@pytest.mark.parametrize(
    ("line", "home", "elsewhere"),
    [
        ("read::KeyScope keys;", "read/deletes", "check"),
        ("std::optional<Contrast> other;", "changes", "read"),
        ("io::LocalFile::Open(uri, path);", "io", "stream"),
        ("WantFooter(bytes);", "read/parquet", "stream"),
        ("simdjson::dom::parser parser;", "base", "flight"),
        ('return Status::Invalid("give --relocate");', "cli", "io"),
    ],
)
def test_seams(tmp_path, line, home, elsewhere):
    assert faults(tmp_path, f"src/{home}/a.cc", line) == []
    assert faults(tmp_path, f"src/{elsewhere}/a.cc", f"// {line}") == []
    [fault] = faults(tmp_path, f"src/{elsewhere}/a.cc", f"\n{line}")
    assert fault.startswith(f"src/{elsewhere}/a.cc:2: has ")
