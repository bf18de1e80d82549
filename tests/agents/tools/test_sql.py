"""Databases as services, on real servers with their most powerful logins."""

import asyncio
import csv
import io
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import zipfile
from dataclasses import asdict
from datetime import date
from types import SimpleNamespace

import psycopg
import pytest
from django.contrib.auth.models import Permission
from django.core.exceptions import ValidationError
from python_calamine import load_workbook

from agents.catalog import NoEffect, OutcomeUnknown, ToolError, TryLater
from agents.conversations import questions
from agents.isolation.readers import main_of
from agents.models import Agent, Message
from agents.rehearsals.job import rehearse
from agents.services.sql import client
from agents.services.sql._program import exports, tables
from agents.services.sql._program.database import Failure, Login, Refused, Table
from agents.services.sql._program.mysql import MySQL
from agents.services.sql._program.postgresql import PostgreSQL
from agents.services.sql._program.sqlite import SQLite
from agents.services.sql._statements import summary_of
from agents.services.sql.address import address_of
from jobs.conf import conf
from jobs.models import Run, Service, Task
from jobs.runs.exposure import mark_of
from jobs.starting import run_now, start
from tests.harness import services
from tests.harness.in_process import hang_up
from tests.harness.mariadb import MariaDB
from tests.harness.model import say, use, use_all
from tests.harness.waiting import free_port, until

ORDERS = [
    "DROP TABLE IF EXISTS orders",
    "CREATE TABLE orders (id integer PRIMARY KEY, total decimal(8, 2), note text, day date)",
    "INSERT INTO orders VALUES (1, -2.5, '=1+1', '2026-03-01'), (2, 10.25, 'Zoë, 5%', NULL)",
]
TOOLS = ["sql__shop__tables", "sql__shop__query", "sql__shop__execute", "read_file"]
SERVERS = ["postgresql", "mysql"]
DIALECTS = [*SERVERS, "sqlite"]


def certify(server):
    """Give the server a certificate for localhost, from an authority of its own."""
    make = [services.program("openssl"), "req", "-x509", "-nodes", "-newkey", "rsa:2048"]
    for options in (
        "-subj /CN=CA -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
        "-subj /CN=localhost -keyout server.key -out server.crt -CA ca.pem -CAkey ca.key "
        "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:false",
    ):
        assert server.launch(*make, *options.split()).wait() == 0


class TlsPostgreSQL(services.PostgreSQL):
    def prepare(self):
        super().prepare()
        certify(self)
        if self.user:
            shutil.chown(self.folder / "server.key", self.user)
        (self.folder / "postgresql.auto.conf").write_text("ssl = on")
        rules = self.folder / "pg_hba.conf"
        rules.write_text(f"host all analyst 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")


class TlsMariaDB(MariaDB):
    def start(self):
        certify(self)
        super().start()

    def options(self):
        tls = [f"--ssl-cert={self.folder}/server.crt", f"--ssl-key={self.folder}/server.key"]
        return super().options() + (tls if (self.folder / "server.crt").exists() else [])


@pytest.fixture(scope="module")
def postgresql():
    with TlsPostgreSQL() as server, psycopg.connect(server.url, autocommit=True) as connection:

        def run(sql):
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else []

        run("CREATE USER analyst PASSWORD 'pässword'")
        run("CREATE SEQUENCE numbers")
        run(
            "CREATE FUNCTION tidy() RETURNS int LANGUAGE plpgsql AS 'BEGIN DELETE FROM orders; RETURN 1; END'"
        )
        run(f"""CREATE FUNCTION dump() RETURNS void LANGUAGE plpgsql
                AS $$BEGIN COPY (SELECT 1) TO '{server.folder}/left'; END$$""")
        busy = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        sleep = SimpleNamespace(
            call="pg_sleep(600)", sessions=lambda: run(busy), end="SELECT pg_terminate_backend({})"
        )
        yield SimpleNamespace(url=server.url, run=run, folder=server.folder, kind=PostgreSQL, sleep=sleep)


@pytest.fixture(scope="module")
def mysql():
    with TlsMariaDB() as server, server.connect() as connection:

        def run(sql):
            (cursor := connection.cursor()).execute(sql)
            return list(cursor.fetchall())

        run("CREATE DATABASE shop")
        run("USE shop")
        run("CREATE USER analyst@'127.0.0.1' IDENTIFIED BY 'pässword'")
        run("GRANT ALL ON shop.* TO analyst@'127.0.0.1'")
        run("CREATE FUNCTION tidy() RETURNS int BEGIN DELETE FROM orders; RETURN 1; END")
        busy = "SELECT id FROM information_schema.processlist WHERE state = 'User sleep'"
        sleep = SimpleNamespace(call="sleep(600)", sessions=lambda: run(busy), end="KILL {}")
        url = f"mysql://root@127.0.0.1:{server.port}/shop"
        yield SimpleNamespace(url=url, run=run, folder=server.folder, kind=MySQL, sleep=sleep)


@pytest.fixture
def sqlite(tmp_path):
    connection = sqlite3.connect(tmp_path / "shop.db", isolation_level=None)
    url = f"sqlite://{tmp_path}/shop.db"
    yield SimpleNamespace(
        url=url, run=lambda sql: connection.execute(sql).fetchall(), folder=tmp_path, kind=SQLite
    )
    connection.close()


@pytest.fixture
def shop(request):
    shop = request.getfixturevalue(getattr(request, "param", "postgresql"))
    for statement in ORDERS:
        shop.run(statement)
    return shop


def on(*dialects):
    return pytest.mark.parametrize("shop", dialects, indirect=True)


@pytest.fixture
def service(transactional_db, shop, user):
    if shop.kind is SQLite:
        user.user_permissions.add(Permission.objects.get(codename="run_on_host"))
    return Service.objects.create(name="shop", kind="sql", base_url=shop.url, everyone=True)


@pytest.fixture
def night(user, scripted, work, service):
    Agent.objects.create(owner=user, name="a", tools=TOOLS)

    def night(*steps, **options):
        input = {"agent": "a", "prompt": scripted.script(*steps)}
        task = Task.objects.create(owner=user, name="night", kind="agent", input=input)
        return work(run_now(task, input, **options))

    return night


def results(run):
    return list(Message.objects.filter(run=run, role="tool").order_by("pk"))


def finish(work):
    async def and_hang_up():
        try:
            return await work
        finally:
            await hang_up()

    return asyncio.run(and_hang_up())


def connected(shop):
    """The program's side, in this process, which is quicker where there are many cases."""
    login = {"password": "", "tls": "off", "ca_certificate": "", "seconds": 60, "may_use_host": True}
    return shop.kind(Login(**asdict(address_of(shop.url)), **login), shop.folder)


@on(*DIALECTS)
def test_an_agent_finds_the_tables_reads_them_and_saves_a_result(night):
    sql = "SELECT * FROM orders WHERE note NOT LIKE 'x%' ORDER BY id; -- all"
    saving = [use(TOOLS[1], sql=sql, save_as=name) for name in ("a.csv", "out/a.xlsx")]
    run = night(use_all(use(TOOLS[0]), use(TOOLS[1], sql=sql), *saving))
    listed, read, saved, _ = results(run)
    assert "note text, day date, primary key (id))" in listed.text.lower()
    assert "id,total,note,day\n1,-2.5" in read.text
    assert '2,10.25,"Zoë, 5%",NULL\n[2 rows]' in read.text
    assert "Saved 2 rows as a.csv" in saved.text
    files = saved.conversation.files
    _, first, second = csv.reader(io.StringIO(files.read("a.csv").decode()))
    assert (float(first[1]), first[2], second) == (-2.5, "'=1+1", ["2", "10.25", "Zoë, 5%", ""])
    sheet = load_workbook(io.BytesIO(files.read("out/a.xlsx"))).get_sheet_by_index(0)
    day = "2026-03-01" if "SQLite" in listed.text else date(2026, 3, 1)
    assert sheet.to_python()[1] == [1, -2.5, "=1+1", day]
    assert mark_of(run.pk)["by"] == mark_of(files.id)["by"] == "the service shop"


ROWS = """
rows = sql__shop__query(sql="SELECT * FROM orders ORDER BY id")
[[each["id"], each["note"], each["day"]] for each in rows]
"""


@pytest.fixture
def script(night, work):
    """Gives its output, or why it stopped."""

    def script(code):
        Task.objects.exists() or night(say("Hi."))
        run = work(run_now(Task.objects.get(), {"script": code}))
        return run.result["output"] or run.events.get(type="script").data["handed_over"]

    return script


@on(*DIALECTS)
def test_a_script_gets_all_the_rows_whole_and_parsed(script, shop):
    more = [[n, "x" * (20_000 if n == 3 else 9), None] for n in range(3, 300)]
    shop.run("INSERT INTO orders (id, note) VALUES " + ", ".join(f"({n}, '{note}')" for n, note, _ in more))
    assert script(ROWS) == [[1, "=1+1", "2026-03-01"], [2, "Zoë, 5%", None], *more]


@on("sqlite")
@pytest.mark.parametrize(
    ("sql", "why"),
    [
        ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n", "10,000 rows"),
        ("SELECT hex(zeroblob(2600000))", "5,000,000 characters"),
        ("SELECT 1 AS a, 2 AS a", "Two columns have one name"),
    ],
)
def test_a_script_is_never_given_a_part_of_the_rows(script, sql, why):
    assert why in script(f"sql__shop__query(sql={sql!r})")


@on("sqlite")
@pytest.mark.parametrize(("count", "replayed"), [(2, 2), (101, 0)])
def test_a_rehearsed_script_gets_the_rows_of_then_if_the_model_was_given_them_all(
    night, work, shop, count, replayed
):
    for n in range(3, count + 1):
        shop.run(f"INSERT INTO orders (id) VALUES ({n})")
    past = night(use(TOOLS[1], sql="SELECT * FROM orders ORDER BY id"), say("Read."))
    shop.run("DELETE FROM orders")
    rehearsal = work(rehearse(past.task, {"script": ROWS}))
    rows = work(rehearsal.children.get()).result["output"]
    assert rows == [[1, "=1+1", "2026-03-01"], [2, "Zoë, 5%", None]][:replayed]


WRITES = [
    "DELETE FROM orders",
    "DROP TABLE orders",
    "SELECT 1; DELETE FROM orders",
    "COMMIT; DELETE FROM orders",
]
WRITES_OF = {
    PostgreSQL: [
        "SELECT tidy()",
        "SELECT dump()",
        "SELECT nextval('numbers')",
        "WITH gone AS (DELETE FROM orders RETURNING 1) SELECT * FROM gone",
        "SELECT * INTO copied FROM orders",
        "SELECT * FROM orders FOR UPDATE",
        "COPY orders TO PROGRAM 'cat > {left}'",
        "SELECT 1; COMMIT; COPY orders TO '{left}'",
        "DO $$BEGIN RESET ROLE; COPY orders TO '{left}'; END$$",
        "SELECT pg_catalog.\"set_config\"('role', 'none', true), dump()",
        "SELECT U&\"set\\005fconfig\"('role', 'none', true), dump()",
        "SELECT query_to_xml('SELECT set_' || 'config(''role'', ''none'', true)', true, true, ''), dump()",
        "SELECT ('PG_VERSION'::text).PG_READ_FILE",
        "SELECT pg_terminate_backend(0)",
        "SELECT pg_advisory_lock(1)",
    ],
    MySQL: [
        "SELECT tidy()",
        "SELECT 1 INTO OUTFILE '{left}'",
        "SELECT 1 /*!50000 INTO OUTFILE '{left}' */",
        "SELECT 1) INTO OUTFILE '{left}' #",
        "SELECT /*!50000load_file*/('{left}')",
        "SET STATEMENT tx_read_only = 0 FOR DELETE FROM orders",
        "SET GLOBAL max_connections = 150",
        "LOAD DATA LOCAL INFILE '{left}' INTO TABLE orders",
        "BEGIN NOT ATOMIC SELECT 1 INTO OUTFILE '{left}'; END",
    ],
    SQLite: [
        "DELETE FROM orders RETURNING id",
        "ATTACH '{left}' AS other",
        "VACUUM INTO '{left}'",
        "PRAGMA query_only = OFF",
        "PRAGMA journal_mode = WAL",
    ],
}


@on(*DIALECTS)
def test_a_query_can_only_read_even_with_a_superusers_login(shop):
    left = shop.folder / "left"
    for sql in WRITES + WRITES_OF[shop.kind]:
        database = connected(shop)
        with pytest.raises((Refused, database.errors)):
            list(database.read(sql.format(left=left))[1])
        database.connection.close()
        assert (shop.run("SELECT count(*) FROM orders"), left.exists()) == ([(2,)], False), sql


@pytest.mark.parametrize(
    ("shop", "sql", "row"),
    [
        (
            "postgresql",
            "SELECT random() < 2 AS system, '{1}'::int[], 'infinity'::date",
            (True, "{1}", "infinity"),
        ),
        (
            "postgresql",
            "SELECT interval '1 month', '{\"a\": 1}'::jsonb, 'a; --'",
            ("1 mon", '{"a": 1}', "a; --"),
        ),
        (
            "mysql",
            "WITH a AS (SELECT 1 n) SELECT n, n, TIME '-01:00', '; -- ' FROM a",
            (1, 1, "-01:00:00", "; -- "),
        ),
        ("mysql", "(SELECT id FROM orders ORDER BY id LIMIT 1) UNION SELECT 1 # one", (1,)),
        ("sqlite", "SELECT value, CAST(x'ff' AS text) FROM json_each('[7]')", (7, "\ufffd")),
    ],
    indirect=["shop"],
)
def test_a_query_that_reads_gets_its_values_as_they_are(shop, sql, row):
    database = connected(shop)
    assert list(database.read(sql)[1]) == [row]
    database.connection.close()


def test_row_security_never_hides_rows_from_a_superuser_in_silence(shop, service, user):
    shop.run("ALTER TABLE orders ENABLE ROW LEVEL SECURITY")
    with pytest.raises(ToolError, match="login that is no superuser"):
        finish(client.read(service, user, "SELECT count(*) FROM orders", 1))


def test_a_long_result_is_cut_for_the_model_and_refused_if_it_does_not_fit(night):
    conf.workspace_bytes = 100_000
    sql = "SELECT generate_series(1, 1000000000), repeat('x', 1000)"
    shown, saved = results(night(use_all(use(TOOLS[1], sql=sql), use(TOOLS[1], sql=sql, save_as="a.csv"))))
    assert len(shown.text) < 13_000
    assert "Only the first" in shown.text
    assert "limit of 0.1 MB" in saved.text
    assert saved.conversation.files.files() == []


@on(*SERVERS)
def test_an_abort_cancels_the_query_at_the_server(shop, service, user):
    async def abort():
        reading = asyncio.create_task(client.read(service, user, f"SELECT {shop.sleep.call}", 1))
        await asyncio.to_thread(until, shop.sleep.sessions)
        reading.cancel()
        await asyncio.wait([reading])

    Service.objects.update(timeout=3600)
    service.refresh_from_db()
    finish(abort())
    until(lambda: not shop.sleep.sessions())


WORKER = """
import subprocess, sys
program = subprocess.Popen(sys.argv[2:], stdin=-1, stdout=-1, text=True, start_new_session=True)
print(sys.argv[1], "go", sep="\\n", file=program.stdin, flush=True)
print(program.pid, flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize(
    ("shop", "killed"),
    [("postgresql", "worker"), ("mysql", "worker"), ("postgresql", "program")],
    indirect=["shop"],
)
def test_a_statement_ends_at_the_server_when_its_process_is_killed(shop, service, root, killed):
    service.timeout = 3600
    sql = f"UPDATE orders SET note = concat('late', {shop.sleep.call})"
    arguments = {"sql": sql, "most": 1, "longest": 1}
    request = json.dumps({"login": client._login(service, root), "verb": "change", "arguments": arguments})
    line = [sys.executable, "-c", WORKER, request, *main_of("agents.services.sql._program.main")]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        program = int(worker.stdout.readline())
        until(shop.sleep.sessions)
        os.kill(worker.pid if killed == "worker" else program, signal.SIGKILL)
        until(lambda: not shop.sleep.sessions())
    assert shop.run("SELECT id FROM orders WHERE note LIKE 'late%' FOR UPDATE") == []


@on(*DIALECTS)
def test_a_change_is_proposed_and_made_once_it_is_approved(shop, night, work):
    proposal = night(use(TOOLS[2], sql="UPDATE orders SET note = '5%'")).questions.get()
    assert proposal.preview["title"] == "Change rows of orders in shop"
    assert proposal.text.startswith("It has no WHERE")
    assert shop.run("SELECT count(*) FROM orders WHERE note = '5%'") == [(0,)]
    questions.answer(proposal, "plain", approve=True)
    assert "2 rows" in work(Run.objects.get(kind="action")).result["text"]
    assert shop.run("SELECT count(*) FROM orders WHERE note = '5%'") == [(2,)]


async def go_ahead():
    pass


@on(*DIALECTS)
@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO orders (id) VALUES (3), (1)",
        "DELETE FROM orders; SELECT 1",
        "DELETE FROM orders\0 WHERE id = 1",
    ],
)
def test_a_statement_that_the_database_refuses_has_no_effect(shop, service, user, sql):
    with pytest.raises(NoEffect):
        finish(client.change(service, user, sql, 1, go_ahead))
    assert shop.run("SELECT count(*) FROM orders") == [(2,)]


@on("mysql")
def test_a_change_that_cannot_be_rolled_back_is_not_called_harmless(shop):
    shop.run("ALTER TABLE orders ENGINE = MyISAM")
    with pytest.raises(Failure, match="A part of it"):
        connected(shop).change("INSERT INTO orders (id) VALUES (3), (1)", 1)


@on(*SERVERS)
def test_a_change_whose_connection_breaks_is_unknown(shop, service, user):
    async def cut():
        sql = f"INSERT INTO orders (id) SELECT 3 FROM (SELECT {shop.sleep.call}) slow"
        changing = asyncio.create_task(client.change(service, user, sql, 1, go_ahead))
        [(session,)] = await asyncio.to_thread(until, shop.sleep.sessions)
        shop.run(shop.sleep.end.format(session))
        await changing

    with pytest.raises(OutcomeUnknown):
        finish(cut())


@pytest.mark.parametrize(
    ("shop", "sql"),
    [
        ("postgresql", "COPY orders TO '{}'"),
        ("mysql", "WITH a AS (SELECT 1) SELECT * FROM a INTO OUTFILE '{}'"),
    ],
    indirect=["shop"],
)
def test_a_statement_reaches_the_servers_files_only_with_run_on_host(shop, service, user, root, sql):
    sql = sql.format(written := shop.folder / "written")
    with pytest.raises(NoEffect, match="run_on_host"):
        finish(client.change(service, user, sql, 1, go_ahead))
    assert not written.exists()
    finish(client.change(service, root, sql, 1, go_ahead))
    assert written.exists()


@on(*SERVERS)
def test_a_database_that_is_down_can_be_tried_later(service, user):
    service.base_url = service.base_url.replace(str(address_of(service.base_url).port), str(free_port()))
    with pytest.raises(TryLater, match="refused"):
        finish(client.change(service, user, "DELETE FROM orders", 1, go_ahead))


@on(*SERVERS)
def test_only_the_services_own_password_is_used(service, user, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "pässword")
    service.base_url = service.base_url.replace("nightcrew@", "analyst@").replace("root@", "analyst@")
    with pytest.raises(NoEffect, match="password") as refusal:
        finish(service.driver.test(service, user))
    assert not isinstance(refusal.value, TryLater)
    service.secrets = {"password": "pässword"}
    assert finish(service.driver.test(service, user)).endswith("to read.")


@on(*SERVERS)
def test_tls_is_verified(shop, service, user):
    def tried(host, **settings):
        service.base_url, service.settings = shop.url.replace("127.0.0.1", host), settings
        try:
            return finish(service.driver.test(service, user))
        except ToolError as error:
            return str(error)

    authority = (shop.folder / "ca.pem").read_text()
    assert "certificate verify failed" in tried("localhost", tls="verify-full")
    assert "match" in tried("127.0.0.1", ca_certificate=authority)
    assert "1 table to read" in tried("localhost", ca_certificate=authority)


def test_tls_is_the_default_off_loopback(transactional_db, user):
    service = Service(kind="sql", base_url="postgres://ann@db.example.com/shop")
    assert client._login(service, user)["tls"] == "verify-full"


def test_nightcrews_own_database_is_known_by_its_tables(shop, service, user, root):
    shop.run("CREATE SCHEMA crew CREATE TABLE jobs_run () CREATE TABLE jobs_service ()")
    try:
        assert (Run._meta.db_table, Service._meta.db_table) == ("jobs_run", "jobs_service")
        with pytest.raises(NoEffect, match="Nightcrew's own database"):
            finish(client.read(service, user, "SELECT 1", 1))
        assert finish(client.read(service, root, "SELECT 1", 1)).rows == [[1]]
    finally:
        shop.run("DROP SCHEMA crew CASCADE")


@pytest.mark.parametrize(
    ("place", "permission"),
    [("LOCALHOST/crew", "jobs.run_on_host"), ("[::1]:5432/crew", "jobs.run_on_host"), ("localhost/shop", "")],
)
def test_registering_nightcrews_own_database_needs_run_on_host(place, permission, monkeypatch):
    own = SimpleNamespace(vendor="postgresql", settings_dict={"HOST": "", "PORT": "", "NAME": "crew"})
    monkeypatch.setattr("agents.services.sql.kind.connection", own)
    service = Service(kind="sql", base_url=f"postgres://ann@{place}")
    assert service.driver.permission(service) == permission


@on("sqlite")
def test_a_file_needs_run_on_host_at_each_call(service, user):
    assert service.driver.permission(service) == "jobs.run_on_host"
    user.user_permissions.clear()
    with pytest.raises(NoEffect, match="run_on_host"):
        finish(client.read(service, user, "SELECT 1", 1))


@pytest.mark.parametrize(
    "url",
    [
        "postgres://ann:secret@db/shop",
        "postgres://ann@db/shop?host=/run/postgresql",
        "postgres://ann@%2Frun%2Fpostgresql/shop",
        "postgres://ann@one,two/shop",
        "postgres:///shop",
        "mysql://db/shop",
        "sqlite://shop.db",
        "oracle://ann@db/shop",
    ],
)
def test_an_address_names_one_place_and_nothing_else(url):
    with pytest.raises(ValidationError):
        address_of(url)


def test_a_saved_file_is_there_for_the_next_call_of_the_same_reply(night):
    run = night(use_all(use(TOOLS[1], sql="SELECT 41 + 1", save_as="a.csv"), use("read_file", path="a.csv")))
    assert "42" in results(run)[1].text


def test_a_dry_run_changes_nothing(shop, night):
    run = night(use(TOOLS[2], sql="DELETE FROM orders"), dry_run=True)
    assert results(run)[0].answers["not_done"] == "recorded"
    assert shop.run("SELECT count(*) FROM orders") == [(2,)]


def test_a_rehearsal_replays_a_query_unless_it_leaves_a_file(night, work):
    old = night(use_all(use(TOOLS[1], sql="SELECT 1"), use(TOOLS[1], sql="SELECT 2 AS n", save_as="a.csv")))
    work(rehearse(old.task, {}))
    replayed, saved = results(work(Run.objects.get(kind="agent", dry_run=True)))
    assert (replayed.answers["replayed"], saved.conversation.files.read("a.csv")) == (True, b"n\r\n2\r\n")


@on("mysql")
def test_the_helper_looks_up_the_tables_and_tries_its_query(service, user, scripted, work):
    first, second = use(TOOLS[0]), say("<answer>SELECT total FROM orders</answer>")
    first.text = "<answer>SELECT amount FROM orders</answer>"
    run = work(start("sql", {"wish": scripted.script(first, second), "service": "shop"}, principal=user))
    assert run.result == {"text": "SELECT total FROM orders"}
    finder, writer = second.requests
    assert "total decimal(8,2)" in finder.texts("tool")[0]
    assert "Unknown column 'amount'" in writer.texts("user")[-1]


def test_a_workbook_keeps_what_a_number_or_its_xml_would_lose(tmp_path):
    row, file = [2**60, float("nan"), "<r><t>x</t></r>", date(1850, 1, 1), True, "007"], io.BytesIO()
    exports.write_xlsx(list("abcdef"), [row], file, 10**6, tmp_path)
    assert b"<f>" not in zipfile.ZipFile(file).read("xl/worksheets/sheet1.xml")
    sheet = load_workbook(io.BytesIO(file.getvalue())).get_sheet_by_index(0)
    assert sheet.to_python()[1] == [str(2**60), "nan", "<r><t>x</t></r>", "1850-01-01", True, "007"]


def test_one_of_2000_tables_can_be_found():
    many = [Table(f"sales.part_{n}", parts=["id integer", f"only_{n}x text"]) for n in range(2000)]
    listed = tables.describe(many, [], 12_000)
    assert (len(listed) < 12_200, listed.startswith("2,000 tables. Give `match`")) == (True, True)
    assert tables.describe(many, ["part_19"], 2000).startswith("sales.part_19(id integer")
    assert tables.describe(many, ["ONLY_77x"], 2000) == "sales.part_77(id integer, only_77x text)"


@pytest.mark.parametrize(
    ("sql", "deed", "warnings"),
    [
        ("DELETE FROM shop.orders WHERE id = 1;", "Delete rows from shop.orders", 0),
        ("WITH old AS (SELECT * FROM a) DELETE FROM orders", "Delete rows from orders", 1),
        ("INSERT INTO a (n) SELECT n FROM b ON CONFLICT (n) DO UPDATE SET n = 1", "Add rows to a", 0),
        ("DROP TABLE orders", "Drop orders", 1),
        ("TRUNCATE orders", "Empty orders", 1),
        ("not ( SQL", "Run a statement", 0),
    ],
)
def test_a_preview_says_what_a_statement_does(sql, deed, warnings):
    summary = summary_of(sql, "postgresql")
    assert (summary[0], len(summary[1])) == (deed, warnings)


def test_several_statements_are_not_proposed(night):
    run = night(use(TOOLS[2], sql="DELETE FROM orders WHERE id = 1; DROP TABLE orders"))
    assert (run.questions.count(), "one statement" in results(run)[0].text) == (0, True)
