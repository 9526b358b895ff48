"""`calve sql` with no query: the shell on a terminal, and statements from a pipe."""

import os
import signal
import stat

import pyarrow as pa
import pytest

from tests.e2e.support.flight import eventually
from tests.e2e.support.rest import TABLE, error, run_server
from tests.e2e.support.sql_shell import CTRL_C, LEFT, PROMPT, UP, enter, leave, open_shell


def history_of(calve):
    return calve.folder / ".local/state/calve/sql_history"


def test_statements_span_lines_are_timed_and_may_fail(calve):
    shell = open_shell(calve, "--param=n=21")
    shell.type("select 'a;' as text,\r", then="...> ")
    shown = enter(shell, "$n::int * 2 as answer; -- done")
    assert "42" in shown
    assert "Time: " in shown
    assert "calve: " in enter(shell, "selec 1;")
    enter(shell, "create table kept as select 6 * 9 as n;")
    assert "no command .tabels" in enter(shell, ".tabels")
    enter(shell, ".timer off")
    shown = enter(shell, "from kept;")
    assert "54" in shown
    assert "Time: " not in shown
    shell.type(".quit\r", then="\n")
    shell.finish()


@pytest.mark.parametrize("terminal", ["xterm-256color", "one-that-has-no-description", None])
def test_lines_are_edited_as_utf8_on_any_terminal(calve, terminal):
    shell = open_shell(calve.with_env(TERM=terminal, LC_ALL="C"))
    assert shell.received.decode().startswith("calve ")
    assert "TROMSØ" in enter(shell, f"select upper('tromø') as city;{LEFT * 12}s")
    leave(shell)


def test_ctrl_c_ends_only_the_statement_or_the_line(calve):
    shell = open_shell(calve)
    # The first result shows that the statements have begun.
    endless = "select 6 * 7; select sum(range) from range(9_000_000_000_000_000);\r"
    shell.type(endless, then="42")
    assert "Interrupted" in shell.type(CTRL_C, then=PROMPT)
    shell.type("select 'never\r", then="...> ")
    shell.type(CTRL_C, then=PROMPT)
    assert "54" in enter(shell, "select 6 * 9;")
    leave(shell)


@pytest.mark.parametrize("source", ["db.trips", "calve_inspect('db.trips', 'files')"])
def test_ctrl_c_ends_the_wait_for_a_catalog(calve, source):
    with run_server() as catalog:
        catalog.routes = {"/v1/config": {}, TABLE: error(503)}
        shell = open_shell(
            calve, f"--set=uri={catalog.url}", "--set=rest.client.outage-timeout=9999"
        )
        assert "42" in enter(shell, "select 6 * 7;")
        shell.type(f"from {source};\r", then="\n")
        eventually(lambda: len(catalog.seen(TABLE)) > 2)
        assert "Interrupted" in shell.type(CTRL_C, then=PROMPT)
        assert "54" in enter(shell, "select 6 * 9;")
        leave(shell)


def test_tab_completes_unless_it_was_pasted(calve):
    shell = open_shell(calve)
    shell.type("selec", then="selec")
    shell.type("\t", then="t")
    assert "42" in enter(shell, " 6 * 7;")
    assert "distinct" in shell.type("select d\t", then=PROMPT).lower()
    shell.type(CTRL_C, then="^C\r\n" + PROMPT)
    assert "53454C454309" in enter(shell, "select\thex('SELEC\t');")
    leave(shell)


def test_tab_completes_tables_columns_and_functions(calve, catalog):
    catalog.create_table("db.journeys", pa.schema({"passengers": pa.int64()}))
    shell = open_shell(calve, f"--set=uri={catalog.properties['uri']}")
    shell.type("from db.jour\t", then="neys")
    shell.type(" select passen\t", then="gers")
    shell.type(", calve_insp\t", then="ect")
    shell.type(CTRL_C, then="^C\r\n" + PROMPT)
    leave(shell)


def test_history_is_kept_privately_and_without_secrets(calve):
    shell = open_shell(calve)
    shell.type("select 6 *\r", then="...> ")
    enter(shell, "7;")
    enter(shell, " select 'unlisted';")
    enter(shell, "select 'https://me:hunter2@example/';")
    enter(shell, "select 'hunter2' as password;")
    assert "hunter2" in shell.type(UP, then="password")
    shell.type(CTRL_C, then=PROMPT)
    leave(shell)
    file = history_of(calve)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, file.parent)] == [0o600, 0o700]
    assert "hunter2" not in file.read_text()
    assert "unlisted" not in file.read_text()

    shell = open_shell(calve)
    assert "42" in enter(shell, UP)
    leave(shell)


def test_history_is_searched(calve):
    shell = open_shell(calve)
    enter(shell, "select 6 * 7 as answer;")
    enter(shell, "select 1;")
    assert "42" in enter(shell, "\x12answ")
    leave(shell)


def test_editrc_chooses_the_keys(calve):
    (calve.folder / ".editrc").write_text("calve:bind -v\n")
    shell = open_shell(calve)
    assert "42" in enter(shell, "xselect 6 * 7;\x1b0x")
    shell.type("selec", then="selec")
    shell.type("\t", then="t")
    assert "54" in enter(shell, " 6 * 9;")
    leave(shell)


def test_history_can_be_turned_off_and_need_not_be_writable(calve):
    (calve.folder / "notes").write_text("mine\n")
    for place, is_told in ("", False), ("no/such/folder", True), ("notes", True):
        shell = open_shell(calve.with_env(CALVE_HISTORY=place))
        assert ("cannot keep the history" in enter(shell, "select 1;")) == is_told
        leave(shell)
    assert not history_of(calve).exists()
    assert (calve.folder / "notes").read_text() == "mine\n"


def test_a_long_paste_arrives_whole(calve):
    shell = open_shell(calve)
    terms = "".join(f"\t{n} +\r" for n in range(200))
    shown = shell.type(f"select 1;\rselect\r{terms}0;\r", "19900")
    assert "calve: " not in shown
    shell.wait_for("Time: ")
    shell.process.terminate()
    shell.finish(status=-signal.SIGTERM)


def test_a_failure_names_flags_as_it_does_outside_the_shell(calve):
    said = calve.fails("sql", "from nowhere").splitlines()[0]
    shell = open_shell(calve)
    assert said in enter(shell, "from nowhere;")
    leave(shell)


def test_a_signal_leaves_the_terminal_as_it_was(calve):
    shell = open_shell(calve)
    assert not shell.echoes()
    shell.process.terminate()
    shell.process.wait()
    assert shell.echoes()
    shell.finish(status=-signal.SIGTERM)


def test_only_the_shell_loads_the_line_editor(calve):
    loaded = calve.with_env(LD_DEBUG="files").run("sql", "select 1").stderr
    assert b"libcalve_sql" in loaded
    assert b"libedit" not in loaded


def test_piped_statements_run_as_each_arrives(calve):
    with calve.start("sql", "--format=jsonl") as process:
        for text, row in [
            (b"select 1 as a; -- no; select 0", b'{"a":1}\n'),
            (b" as b;\nselect ';' as c; select", b'{"c":";"}\n'),
        ]:
            os.write(process.stdin.fileno(), text)
            assert process.stdout.readline() == row
        assert process.communicate(b" 3 as d") == (b'{"d":3}\n', b"")
    assert process.returncode == 0


def test_piped_statements_stop_at_the_first_failure(calve):
    done = calve.run("sql", stdin=b"select 1 as a; selec 2; select 3 as c;", status=1)
    assert done.stdout == b"a\n1\n"


def test_a_file_is_parsed_whole_before_any_of_it_runs(calve):
    assert calve.run("sql", "--file=-", stdin=b"select 1; selec 2;", status=1).stdout == b""


def test_a_piped_statement_may_be_long_and_full_of_semicolons(calve):
    text = f"\ufeffselect length('{'a;' * 500_000}') as n;\r\nselect 2 as m;selec;"
    assert calve.run("sql", stdin=text.encode(), status=1).stdout == b"n\n1000000\nm\n2\n"


def test_parameters_stay_values(calve):
    hostile = "x'; select 'y"
    given = [f"--param=text={hostile}", "--param=code=007", "--param=n=2", "--param=blank="]
    query = "select $text as a, $code as b, $blank as c, range from range(5) where range = $n"
    assert calve.arrow("sql", query, *given).to_pylist() == [
        {"a": hostile, "b": "007", "c": "", "range": 2}
    ]
    assert calve.text("sql", "select ? as a", "--param=1=x") == "a\nx\n"
    assert "city" in calve.fails("sql", "select $city")
    assert "twice" in calve.fails("sql", "select $a", "--param=a=1", "--param=a=2", status=2)


@pytest.mark.parametrize(
    ("test", "value"),
    [
        *(("range > $a", "1.5"), ("range = $a", "1.4"), ("range IN (0, $a)", "15e-1")),
        ("range::decimal(9, 1) BETWEEN $a AND 9", "1.04"),
        ("range = (SELECT max(r) FROM range(5) t(r) WHERE r < $a)", "1.00000000000000001"),
    ],
)
def test_a_parameter_is_never_rounded(calve, test, value):
    said = calve.fails("sql", f"from range(5) where {test}", f"--param=a={value}")
    assert f"$a is {value}, which would be rounded" in said


def test_a_parameter_with_a_fraction_is_taken_where_it_fits(calve):
    query = """select $a as text, range from range(5)
        where range > $a::double and range::decimal(9, 1) > $a and range < $b"""
    assert calve.text("sql", query, "--param=a=1.50", "--param=b=3.0") == "text,range\n1.50,2\n"


@pytest.mark.parametrize(
    "statement",
    [
        *("copy (select 1) to 'no/such/folder.csv'", "use nowhere", "set threads = 'many'"),
        "create table t as select error('broken' || range) from range(3)",
    ],
)
def test_a_statement_without_rows_fails_in_its_own_words(calve, statement):
    assert "unsuccessful" not in calve.fails("sql", statement)
