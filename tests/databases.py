"""A PostgreSQL server on loopback, and a plant's own side of a database."""

import os
import shutil
import socket
import subprocess
import tempfile
from datetime import datetime
from pathlib import Path

import polars as pl
import sqlalchemy as sa
from wine import UNDER_WINE, run_linux

PASSWORD = "s3cr#t/p@ss:word"


class Postgres:
    @staticmethod
    def programs():
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
        found = debian[-1] if debian else shutil.which("pg_ctl")
        return found and Path(found).parent

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(dir="/tmp" if UNDER_WINE else None))
        # The server refuses to run as root.
        self.user = "postgres" if os.name == "posix" and os.getuid() == 0 else None
        (self.folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(self.folder, self.user)
        elif UNDER_WINE and os.environ["WINEUSERNAME"] == "root":
            self.user = "postgres"
            run_linux(["chown", self.user, "."], self.folder)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        login = ["-U", "sensor", "--pwfile", "password", "-A", "scram-sha-256"]
        self._run("initdb", "-D", "data", "-E", "UTF8", "--no-sync", *login)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [(self.programs() / program).as_posix(), *arguments]
        if UNDER_WINE:
            as_user = ["runuser", "-u", self.user, "--"] if self.user else []
            run_linux([*as_user, *command], self.folder)
            return
        subprocess.run(
            command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off -c timezone=Asia/Shanghai"
        self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate")

    def emptied(self):
        """The URL of its one database."""
        plant = Plant(f"postgresql://sensor@127.0.0.1:{self.port}/postgres")
        plant.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        plant.engine.dispose()
        return plant.url


class Plant:
    """Writes as the plant's own programs would."""

    def __init__(self, url):
        self.url, self.is_sqlite = url, url.startswith("sqlite")
        login = sa.make_url(url).set(password=None if self.is_sqlite else PASSWORD)
        self.engine = sa.create_engine(login, pool_pre_ping=True)

    def run(self, statement, **values):
        with self.engine.begin() as connection:
            result = connection.execute(sa.text(statement), values)
            return result.all() if result.returns_rows else None

    def add(self, name, frame, connection=None):
        """The table is made if need be. With a `connection`, nothing is committed."""
        if connection is None:
            with self.engine.begin() as connection:
                return self.add(name, frame, connection)
        columns = [sa.Column(column.name, self._type_of(column.dtype)) for column in frame]
        table = sa.Table(name, sa.MetaData(), *columns)
        table.create(connection, checkfirst=True)
        rows = [{name: self._cell(cell) for name, cell in row.items()} for row in frame.to_dicts()]
        return connection.execute(table.insert(), rows) if rows else None

    def _cell(self, cell):
        return cell.isoformat() if self.is_sqlite and isinstance(cell, datetime) else cell

    def _type_of(self, kind):
        if kind == pl.Datetime and not self.is_sqlite:
            return sa.DateTime(timezone=bool(kind.time_zone))
        return sa.BigInteger if kind.is_integer() else sa.Double if kind.is_float() else sa.Text
