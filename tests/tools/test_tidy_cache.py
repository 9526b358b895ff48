import pytest

from tools.dev.tidy import Unit, units_for

FILES = {
    ".clang-tidy": "Checks: bugprone-*",
    "src/io/a.cc": '#include "io/a.h"\n#include <vector>\n',
    "src/io/a.h": "#include <calve/deep.h>\n",
    "src/io/b.cc": '#include "io/a.h"\n',
    "src/io/unused.h": "",
    "include/calve/deep.h": '#include "deep.h"\n',
}


def checkout(root, changes=None):
    for name, text in (FILES | (changes or {})).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def unit(root, name="a.cc", flags="-O2"):
    source = root / "src/io" / name
    return Unit(root, source, f"{root}/.env/g++ -I{root}/include -I{root}/src {flags} -c {source}")


@pytest.fixture
def original(tmp_path):
    return unit(checkout(tmp_path / "original")).fingerprint("tools")


def test_another_path_and_unrelated_edits_keep_the_verdict(tmp_path, original):
    other = checkout(tmp_path / "other", {"src/io/unused.h": "int x;", "src/io/b.cc": ""})
    assert unit(other).fingerprint("tools") == original


@pytest.mark.parametrize(
    "name", ["src/io/a.cc", "src/io/a.h", "include/calve/deep.h", ".clang-tidy", "src/.clang-tidy"]
)
def test_an_edit_drops_the_verdict(tmp_path, original, name):
    other = checkout(tmp_path / "other", {name: FILES.get(name, "") + "\n"})
    assert unit(other).fingerprint("tools") != original


def test_other_flags_or_tools_drop_the_verdict(tmp_path, original):
    other = checkout(tmp_path / "other")
    assert unit(other, flags="-O2 -DX").fingerprint("tools") != original
    assert unit(other).fingerprint("newer tools") != original


def test_a_header_is_checked_through_one_source(tmp_path):
    folder = checkout(tmp_path) / "src/io"
    b, a = units = [unit(tmp_path, "b.cc"), unit(tmp_path, "a.cc")]
    assert units_for([folder / "a.h"], units) == ([a], [])
    assert units_for([folder / "a.h", folder / "b.cc"], units) == ([b], [])
    assert units_for([folder / "unused.h"], units) == ([], [folder / "unused.h"])
