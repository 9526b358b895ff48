import pytest

from tools.dev.testing import Tally

PASSED = '<testcase classname="S" name="good"/>'


def case(inside="", attributes=""):
    return f'{PASSED}<testcase classname="S" name="t" {attributes}>{inside}</testcase>'


@pytest.mark.parametrize(
    ("cases", "succeeded", "passed", "failures"),
    [
        (case(), True, 2, []),
        (case("<failure/>"), False, 1, ["S.t"]),
        (case("<error/>"), False, 1, ["S.t"]),
        (case("<skipped/>"), True, 1, ["S.t was skipped"]),
        (case(attributes='status="notrun"'), True, 1, ["S.t was skipped"]),
        (PASSED, False, 1, ["runner failed outside its tests"]),
        ("", True, 0, ["runner ran no test"]),
        ("<testcase", False, 0, ["runner ended without a report"]),
        (None, True, 0, ["runner ended without a report"]),
    ],
)
def test_whatever_did_not_pass_has_failed(tmp_path, cases, succeeded, passed, failures):
    report = tmp_path / "report.xml"
    if cases is not None:
        report.write_text(f"<testsuites><testsuite>{cases}</testsuite></testsuites>")
    tally = Tally()
    tally.add("runner", succeeded, report)
    assert tally == Tally(passed, failures)
