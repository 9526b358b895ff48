"""What the tables of a process share: descriptors, connections and credentials."""

import pytest

import calve
from bench.harness.store import run_store
from tests.e2e.support.servers import Reply
from tests.e2e.support.small_files import write_small_files
from tests.e2e.support.stub import run_stub, serve_file

PRELUDE = """
    import os, resource, time
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

    def descriptors():
        return len(os.listdir("/proc/self/fd"))

    def opened(properties, runtime=None):
        return calve.open(uri, relocate=relocate, properties=properties, runtime=runtime)
"""


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_small_files(tmp_path_factory.mktemp("store"), 400)


def where(table):
    return {"uri": table.uri, "relocate": {str(table.folder): "s3://lake"}}


@pytest.mark.parametrize("runtime", ["None", "calve.Runtime(threads=2)"])
def test_two_hundred_open_tables_leave_half_the_descriptors(python, table, runtime):
    script = f"""
    from concurrent.futures import ThreadPoolExecutor

    def read(number):
        # Four time-outs, so that there are four pools of connections to keep within one budget.
        own = {{"s3.access-key-id": str(number), "s3.connect-timeout": 100 + number % 4}}
        table = opened(properties | own, {runtime})
        rows = table.scan().to_arrow().num_rows if number < 8 else None
        return table, rows, descriptors()

    with ThreadPoolExecutor(8) as pool:
        tables, rows, used = zip(*pool.map(read, range(200)))
    print(*set(rows[:8]), max(used), sep="\\n")
    """
    with run_store(table.root, delay_ms=100) as store:
        rows, used = python(PRELUDE + script, properties=store.properties, **where(table)).finish()
    assert int(rows) == len(table.ids)
    assert 50 < int(used) <= 512 - 128  # The rest is for a Flight server's streams.


def test_tables_share_connections_and_idle_ones_close(python, table):
    script = """
    tables = [opened(properties) for _ in range(20)]
    print(flush=True)
    input()
    before = descriptors()
    tables.append(opened(properties | {"s3.idle-timeout": 2}))
    tables[-1].scan().to_arrow()
    print(descriptors() > before + 20)
    # Loops that the scan has started stay, but sockets do not.
    while descriptors() > before + 3 * (os.cpu_count() // 2 - 1):
        time.sleep(0.1)
    print(tables[-1].scan().to_arrow().num_rows)
    """
    with run_store(table.root, delay_ms=100) as store:
        child = python(PRELUDE + script, properties=store.properties, **where(table))
        child.process.stdout.readline()
        assert store.traffic()["connections"] == 1
        print(file=child.process.stdin, flush=True)
        assert child.finish() == ["True", str(len(table.ids))]


def test_what_one_table_has_cached_is_not_read_with_another_s_keys(table):
    def script(request):
        allowed = "=reader/" in request.headers["authorization"] or request.path.endswith(".json")
        return serve_file(request, table.folder) if allowed else Reply(403)

    runtime = calve.Runtime(cache=True)
    with run_stub(script) as store:

        def count(key):
            keys = {"s3.access-key-id": key, "s3.secret-access-key": "x", "s3.endpoint": store.url}
            options = {"relocate": where(table)["relocate"], "properties": keys}
            scan = calve.open(table.uri, runtime=runtime, **options).scan(limit=3)
            return scan.to_arrow().num_rows

        assert count("reader") == count("reader") == 3
        assert sum("list" in request.path for request in store.requests) == 1
        with pytest.raises(OSError, match="access denied"):
            count("stranger")


def test_credentials_are_looked_up_once_for_each_identity(table, tmp_path, monkeypatch):
    def write_profiles(**keys):
        lines = []
        for name, key in keys.items():
            answer = f'{{"Version": 1, "AccessKeyId": "{key}", "SecretAccessKey": "x"}}'
            program = tmp_path / f"{key}.sh"
            program.write_text(f"echo {key} >> {tmp_path}/look-ups; echo '{answer}'")
            lines += [f"[profile {name}]", f"credential_process = sh {program}"]
        (tmp_path / "config").write_text("\n".join(lines))

    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    with run_stub(lambda request: serve_file(request, table.folder)) as store:

        def key_used(profile):
            properties = {"s3.endpoint": store.url, "s3.profile-name": profile}
            calve.open(table.uri, relocate=where(table)["relocate"], properties=properties)
            return store.requests[-1].headers["authorization"].split("=")[1].split("/")[0]

        write_profiles(a="first", b="second")
        assert list(map(key_used, "abab")) == ["first", "second"] * 2
        write_profiles(a="changed")
        assert key_used("a") == "changed"
    assert (tmp_path / "look-ups").read_text().split() == ["first", "second", "changed"]
