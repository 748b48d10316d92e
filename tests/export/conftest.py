import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.export import engines

SQL_ENGINES = ["duckdb", "sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)]


@pytest.fixture(scope="session")
def postgres():
    """A connection to a throw-away server that listens only on a socket in its own private folder."""
    import psycopg

    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    assert found, "these tests need PostgreSQL's programs: apt-get install postgresql"
    with tempfile.TemporaryDirectory(prefix="strongvar-pg-") as folder:
        # PostgreSQL will not run as root, so root runs it as the account that Debian's package makes.
        owner = pwd.getpwnam("postgres") if os.geteuid() == 0 else None
        account = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []} if owner else {}
        if owner:
            os.chown(folder, owner.pw_uid, owner.pw_gid)

        def control(*arguments):
            command = [found, "-s", "-D", f"{folder}/data", *arguments]
            subprocess.run(command, cwd=folder, check=True, timeout=120, **account)

        control("init", "-o", "-U tester -A trust -E UTF8 --locale=C --no-sync")
        control("start", "-w", "-l", f"{folder}/log", "-o", f"-k {folder} -p 5432 -c listen_addresses='' -c fsync=off")
        try:
            with psycopg.connect(host=folder, port=5432, user="tester", dbname="postgres", autocommit=True) as client:
                yield client
        finally:
            control("stop", "-m", "immediate")


def _database(request):
    if request.param == "postgresql":
        return engines.PostgreSQL(request.getfixturevalue("postgres"))
    return {"duckdb": engines.DuckDB, "sqlite": engines.SQLite}[request.param]()


@pytest.fixture(params=SQL_ENGINES)
def database(request):
    return _database(request)


@pytest.fixture(params=[*SQL_ENGINES, "python", pytest.param("pmml", marks=pytest.mark.pmml)])
def engine(request):
    others = {"python": engines.Python, "pmml": engines.Pmml}
    return others[request.param]() if request.param in others else _database(request)
