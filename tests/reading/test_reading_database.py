"""A database's tables and queries, where files may stand."""

import zipfile
from pathlib import Path

import polars as pl
import pytest
from databases import PASSWORD, Plant
from made_up import fit, plant, run
from polars.testing import assert_frame_equal

import sublance
from sublance.io.reading import database as reader
from sublance.io.reading import read_tables
from sublance.plants.thickness.simulator import simulate_stand

CASTS = plant(260, minutes=30, every=2).with_columns(
    heat=pl.int_range(pl.len()) + 1000, 钢种=pl.Series(["Q235", "45"] * 130)
)


def test_a_table_gives_the_very_sensor_that_a_file_does(database, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_CELLS_AT_ONCE", 100)
    casts = CASTS.with_columns(pl.when(pl.int_range(pl.len()) > 30).then(pl.col("c")))
    database.add("Casts", casts)
    casts.write_csv(tmp_path / "casts.csv")
    for name, source in {"file": tmp_path / "casts.csv", "base": f"{database.url}#casts"}.items():
        fit(source, "ridge").save(tmp_path / name)
    ours, files = (sublance.load(tmp_path / name) for name in ("base", "file"))
    new = plant(300, minutes=30)[260:].with_columns(钢种=pl.lit("45"))
    assert_frame_equal(ours.predict(new), files.predict(new), check_exact=True)
    assert ours.application.options == files.application.options


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_the_command_joins_a_query_with_a_table_and_keeps_no_password(database, tmp_path):
    tags, lab = CASTS.drop("y"), CASTS.select("heat", "y").drop_nulls()
    database.add("tags", tags)
    database.add("lab", lab.rename({"y": "si"}))
    query = "select heat, si as y from lab where '12:00' like '%:00' -- the lab's own\n;"
    options = ["--target", "y", "--key", "heat", "--model", "ridge"]
    asked = [database.url, "--table", "tags", "--query", query, *options]
    done = run(tmp_path, "fit", *asked, "--write-config", "made/fit.toml")
    again = fit([tags, lab], "ridge", key="heat")
    assert f"{again.summary['test']['rmse']:.3g}" in done.stdout
    assert run(tmp_path, "fit", "--config", "made/fit.toml").stdout == done.stdout
    with zipfile.ZipFile(tmp_path / "y.sensor") as sensor:
        kept = sensor.read("sensor.json").decode()
    texts = [(tmp_path / name).read_text("utf-8") for name in ("y.html", "made/fit.toml")]
    assert not any(PASSWORD in text for text in (kept, done.stdout, done.stderr, *texts))


def test_a_plants_command_takes_a_database_too(tmp_path):
    Plant(url := f"sqlite:///{(tmp_path / 'l2.db').as_posix()}").add("f7", simulate_stand(1, 1))
    assert "Verdict" in run(tmp_path, "thickness", "fit", url, "--table", "f7").stdout
    over = ["thickness", "estimate", "thickness", url, "--table", "f7", "--out", "l2.db"]
    assert "written over" in run(tmp_path, *over, fails=True).stderr


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_each_type_reads_as_the_servers_own_export_of_it(database, tmp_path):
    database.run(
        "create table kinds as select timestamptz '2026-03-01 10:00+08' + n * interval '1h' as at, "
        "date '2026-03-01' + n as day, (n / 3.0)::numeric(6, 3) as exact, "
        "(n / 7.0)::real as single, "
        "n::bigint + 9007199254740993 as long_id, n::numeric(20) as whole, '0' || n as padded, "
        "case when n % 2 = 0 then '<0.005' else '0.01' || n end as s, nullif(n % 3, 0) as gaps, "
        "case when n = 2 then 'NaN'::float8 else n end as nan, ('A' || n)::char(6) as wide "
        "from generate_series(1, 9) n"
    )
    with database.engine.connect() as connection:
        cursor = connection.connection.cursor()
        with cursor.copy("copy kinds to stdout with csv header") as lines:
            (tmp_path / "kinds.csv").write_bytes(b"".join(lines))
    ours, export = (read_tables([s])[0] for s in (f"{database.url}#kinds", tmp_path / "kinds.csv"))
    assert_frame_equal(ours.frame, export.frame, check_exact=True)
    assert ours.offsets["at"].tolist() == export.offsets["at"].tolist() == [8 * 3600] * 9


def test_a_query_cannot_change_the_database(database):
    database.add("casts", CASTS)
    for query in (
        "with x as (select 1) delete from casts returning *",
        "select 1; delete from casts",
    ):
        with pytest.raises(sublance.SublanceError):
            read_tables([f"{database.url}#{query}"])
    if not database.is_sqlite:
        database.run("create sequence numbers")
        with pytest.raises(sublance.SublanceError, match="read-only"):
            read_tables([f"{database.url}#select nextval('numbers')"])
    assert database.run("select count(*) from casts") == [(260,)]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("", "give --table or --query"),
        ("#cast", "no table 'cast'. It has: casts"),
        ("#casts; drop table casts", "no table"),
        ("#select nothing from casts", "says: .*nothing"),
        ("#select a, b as a from casts", "two columns called a"),
        ("#select * from casts where a < 0", "no rows of data in the query"),
    ],
)
@pytest.mark.parametrize(
    "database", ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)], indirect=True
)
def test_what_cannot_be_read_is_explained(database, asked, message):
    database.add("casts", CASTS)
    with pytest.raises(sublance.SublanceError, match=message):
        read_tables([database.url + asked])


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1/l2#casts",
        "postgresql://me:hunter2#/x@127.0.0.1/l2#casts",
        "postgresql://127.0.0.1/l2?password=hunter2#casts",
        "mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3Dhunter2#casts",
    ],
)
def test_a_password_in_a_url_is_refused_and_not_repeated(url):
    with pytest.raises(sublance.SublanceError, match="SUBLANCE_DB_PASSWORD") as refusal:
        read_tables([url])
    assert "hunter2" not in str(refusal.value)


def test_a_wrong_password_a_lacking_driver_and_a_lacking_file_are_named(
    postgres, monkeypatch, tmp_path
):
    url = postgres.emptied()
    monkeypatch.setenv("SUBLANCE_DB_PASSWORD", "hunter2")
    monkeypatch.setenv("L2", PASSWORD)
    monkeypatch.chdir(tmp_path)
    refusals = {
        f"{url}#casts": "password authentication failed.*variable SUBLANCE_DB_PASSWORD",
        f"{url}?password_env=L2#casts": "no table",
        "oracle+oracledb://127.0.0.1/l2#casts": "needs the driver oracledb",
        "https://127.0.0.1/casts.csv#casts": "no URL of a database",
        "sqlite:///l2.db#casts": "there is no file l2.db",
    }
    for source, message in refusals.items():
        with pytest.raises(sublance.SublanceError, match=message) as refusal:
            read_tables([source])
        assert "hunter2" not in str(refusal.value)
    assert not Path("l2.db").exists()
