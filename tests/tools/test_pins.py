import pytest

from tools.dev import pins
from tools.dev.process import Failure

PINS = {"build": {"cmake": "4.1"}, "tables": {"SQL-Alchemy": "2.0"}, "lint": {"ruff": "0.1"}}


@pytest.mark.parametrize(
    ("groups", "installed", "expected"),
    [
        (["build"], {}, {"cmake": "4.1"}),
        (["build"], {"cmake": "4.1", "unpinned": "1"}, {}),
        (["build"], {"cmake": "4.0"}, {"cmake": "4.1"}),
        (["tables"], {"sql_alchemy": "2.0"}, {}),
        (["lint"], {"cmake": "4.1"}, {"cmake": "4.1", "ruff": "0.1"}),
    ],
)
def test_only_a_missing_or_changed_pin_installs(groups, installed, expected):
    assert pins.to_install(PINS, groups, installed) == expected


def test_groups_and_comments(tmp_path):
    (tmp_path / "pins").write_text("# note\n[a]\nx-y=1.2  # why\n\n[b]\nz==3\n")
    assert pins.read_pins(tmp_path / "pins") == {"a": {"x-y": "1.2"}, "b": {"z": "3"}}


@pytest.mark.parametrize("text", ["[a]\nx>=1", "[a]\nx", "[a]\nx=1.*", "\nx=1"])
def test_a_loose_pin_is_refused(tmp_path, text):
    (tmp_path / "pins").write_text(text)
    with pytest.raises(Failure, match="pins:2"):
        pins.read_pins(tmp_path / "pins")


def test_installed_versions(tmp_path):
    for name in (
        "conda-meta/clang-21-21.1.8-h9_4.json",
        "lib/python3.12/site-packages/a_b-2.dist-info",
    ):
        (tmp_path / name).mkdir(parents=True)
    assert pins.conda_versions(tmp_path) == {"clang-21": "21.1.8"}
    assert pins.pip_versions(tmp_path) == {"a_b": "2"}
