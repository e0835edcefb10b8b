"""Makes the archives in format-1, from simulated data alone. It must be run with the 0.1.0 code.

    git worktree add --detach ../released b55962e
    PYTHONPATH=../released/src:../released/tests python tests/stored/make_format_1.py [NAME...]

It shows how they were made. Those that exist are never made again, so it passes over them.
"""

import io
import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import chdir, closing, contextmanager
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import polars as pl
from made_up import changed, plant, run
from recorded import archive, assert_agrees, plain
from sublance.tables.writing import save_csv

import sublance
from sublance import store
from sublance.plants import alloy, levelling, silicon, thickness
from sublance.plants.alloy.config import SCHEMA
from sublance.plants.alloy.simulator import ALLOYS, Shop, shop_config
from sublance.plants.alumina.simulator import simulate_daily
from sublance.plants.draft import as_toml
from sublance.plants.levelling.demo import split
from sublance.plants.levelling.simulator import SimulatedMill
from sublance.plants.silicon.simulator import simulate_furnace
from sublance.plants.thickness.simulator import simulate_stand

OLD, ALL = 150, 180
UNSAMPLED = OLD - 12
"""A row of the history whose result comes only after the sensor was saved."""
FILE = "simulated.sensor"


def write(part, **tables):
    for name, table in tables.items():
        save_csv(table, Path(part) / f"{name}.csv")
    return [f"{part}/{name}.csv" for name in tables]


def rows(seed, n=ALL, **options):
    return plant(n, seed, **options).with_columns(pl.col(pl.Float64).round(4))


def keyed(frame):
    return frame.insert_column(0, pl.Series("heat", 7001 + np.arange(frame.height)))


def pots(seed, n=ALL):
    parts = [
        rows(seed + place, n // 3, minutes=30).with_columns(pl.col("y") + 0.05 * place, pot=name)
        for place, name in enumerate(map(pl.lit, ("P1", "P2", "P3")))
    ]
    return pl.concat(parts).sort("time", "pot").with_columns(pl.col("y").round(4))


def estimates(answers):
    return np.array([row["estimate"] for row in answers if row["status"] != "already-seen"], float)


def differ(ours, theirs):
    return not np.allclose(estimates(ours), estimates(theirs), rtol=1e-4, equal_nan=True)


# Sensors


def one_table(frame, start, stop):
    return {"rows": frame[start:stop]}


def by_time(process):
    """The lab's rows, and the process data from the sample before them on."""

    def tables(lab, start, stop):
        times = process["time"]
        since = times.filter(times <= lab["time"][max(start - 1, 0)]).max()
        during = pl.col("time").is_between(since, lab["time"][stop - 1])
        return {"lab": lab[start:stop], "process": process.filter(during)}

    return tables


def sensor(frame, tables=one_table, *, has, late=True, end=OLD, slip=False, unit=None, **options):
    """`has` says whether the fit gave the sensor the traits that it is here for."""
    updated = options.pop("updated", False)
    known = changed(frame, "y", [UNSAMPLED], np.nan) if late else frame
    mended = known
    if slip:
        known = changed(known, "y", [end - 2], 10 * known["y"][end - 2])
        known, mended = (changed(each, "y", [end - 1], np.nan) for each in (known, mended))
    history = write("history", **tables(known, 0, end - 30 * updated))
    if unit:
        sublance.fit_each(history, "y", "each", jobs=1, model="ridge", **options)
        shutil.move(next(Path("each").glob(f"*{unit}*.sensor")), FILE)
        shutil.rmtree("each")
    else:
        sublance.fit(history, "y", model="ridge", **options).save(FILE)
    if updated:
        run(".", "predict", FILE, *write("history", **tables(known, end - 30, end)), "--update")
    shutil.rmtree("history")
    state = sublance.load(FILE).state
    assert has(state.spec, state.sensor), state.spec

    def record(part, frame, start):
        files = write(part, **tables(frame, start, ALL))
        answers[part] = plain(sublance.load(FILE).predict(files))

    answers = {}
    record("next", known, end)
    write("first-half", **tables(known, end, end + 12))
    write("second-half", **tables(known, end + 12, ALL))
    if state.spec.ordered:
        record("overlap", known, end - 24)
    if late:
        record("late-result", changed(known, "y", [UNSAMPLED], frame["y"][UNSAMPLED]), end - 24)
        assert differ(answers["late-result"], answers["overlap"])
    if slip:
        record("corrected", mended, end - 24)
        assert differ(answers["corrected"], answers["overlap"])
    if len(state.sensor.pending) > 1:
        record("no-results", changed(known, "y", slice(end, None), np.nan), end)
        forgetful = sublance.load(FILE)
        forgetful.state.sensor.pending = state.sensor.pending[:0]
        files = sorted(Path("no-results").iterdir())
        assert differ(answers["no-results"], plain(forgetful.predict(files)))
    return answers


def fast_tables(seed, n=ALL):
    """Tags every 5 minutes, and a sample every 30 that follows their means."""
    fast = rows(seed, 6 * n + 1, minutes=5)
    lab = fast.select("time", pl.col("y").rolling_mean(6).round(4))[6::6]
    return lab, fast.drop("y")


def window_join():
    lab, process = fast_tables(1)
    return sensor(lab, by_time(process), has=lambda spec, _: spec.joins[0].window)


def slow_join():
    frame = rows(2, minutes=60)
    lab, shifts = frame.drop("b", "c"), frame.select("time", "b", "c")[::3]
    return sensor(
        lab,
        by_time(shifts),
        inputs=["a", "b", "c"],
        has=lambda spec, _: not spec.joins[0].window and not spec.joins[0].by_key,
    )


def key_join():
    def tables(frame, start, stop):
        part = frame[start:stop]
        return {"lab": part.select("heat", "y"), "process": part.drop("y")}

    return sensor(keyed(rows(3)), tables, key="heat", has=lambda spec, _: spec.joins[0].by_key)


def reported():
    late = pl.Series(np.random.default_rng(7).integers(40, 100, ALL))
    frame = rows(7, minutes=10).with_columns(reported=pl.col("time") + pl.duration(minutes=late))
    return sensor(frame, has=lambda spec, it: spec.reported and len(it.pending) > 3)


def long_delay():
    frame = rows(6, minutes=10).with_columns(s=(0.05 - pl.col("y") / 20 + pl.col("c") / 500))
    frame = frame.with_columns(pl.col("s").round(4))
    return sensor(frame, delay=8, lab=["s"], has=lambda _, it: len(it.pending) == 8)


def stopped():
    frame, stops = rows(10, minutes=10), [*range(60, 66), *range(OLD - 4, OLD + 3)]
    frame = changed(changed(frame, "b", stops, 0.0), "y", stops, np.nan)
    frame = changed(frame, "b", [OLD], np.nan)  # only the sensor knows that the stop goes on
    return sensor(frame, when="b > 500", has=lambda _, it: not it.log.running[-1])


def sums():
    frame, none = rows(11, minutes=10), np.arange(ALL) % 3 > 0
    frame = frame.with_columns(pl.Series("d", np.where(none, np.nan, 2 + np.arange(ALL) % 5)))
    frame = frame.fill_nan(None).with_columns(pl.col("y") + pl.col("d").fill_null(0) / 100)
    return sensor(
        frame.with_columns(pl.col("y").round(4)),
        sums={"added": {"a": 0.6, "d": 0.5}},
        zeros=["d"],
        inputs=["added", "b", "c"],
        has=lambda spec, _: "added" in spec.inputs and spec.zeros,
    )


def text():
    grade = np.random.default_rng(12).choice(["Rebar", "Plate", "Wire"], ALL).astype(object)
    grade[OLD + 5] = "Rail"
    frame = rows(12, minutes=10).with_columns(grade=pl.Series(grade.tolist()), setting=7.0)
    frame = frame.with_columns((pl.col("y") + 0.04 * (pl.col("grade") == "Plate")).round(4))
    frame = changed(changed(frame, "a", [20, 70, OLD + 8], -200), "setting", [OLD + 15], 9)
    return sensor(
        frame,
        missing=["a=-200"],
        has=lambda spec, _: spec.categories and spec.constants and spec.missing,
    )


def filled(interpolated):
    frame = rows(13 + interpolated, minutes=10, every=3)
    y = pl.col("y").interpolate().round(6) if interpolated else pl.col("y").forward_fill()
    return sensor(
        frame.with_columns(y),
        late=False,
        end=OLD + 1 if interpolated else OLD - 1,  # at a corner, or within a run of copies
        has=lambda spec, _: spec.fillings["y"].interpolated == interpolated,
    )


def offsets():
    frame = rows(17, minutes=10).with_columns(pl.col("time").dt.strftime("%FT%T+08:00"))
    return sensor(frame, delay="25min", has=lambda spec, _: spec.utc_offset == 8 * 3600)


def simple(make, has, **options):
    return lambda: sensor(make(), has=has, **options)


def timed(seed):
    return partial(rows, seed, minutes=10)


SENSORS = {
    "window-join": window_join,
    "slow-join": slow_join,
    "key-join": key_join,
    "groups-by-rows": simple(partial(pots, 30), lambda s, _: s.group, group="pot", delay=2),
    "groups-by-time": simple(partial(pots, 40), lambda s, _: s.group, group="pot", delay="70min"),
    "long-delay": long_delay,
    "reported": reported,
    "ahead-by-rows": simple(timed(8), lambda s, _: s.ahead.rows, ahead=2, delay=2),
    "ahead-by-time": simple(timed(9), lambda s, _: s.ahead.seconds, ahead="30min", delay="20min"),
    "stopped": stopped,
    "sums": sums,
    "text": text,
    "copied-down": partial(filled, False),
    "interpolated": partial(filled, True),
    "key-only": simple(lambda: keyed(rows(15)), lambda s, _: s.key and not s.time, key="heat"),
    "no-key-or-time": simple(partial(rows, 16), lambda s, _: not (s.key or s.time), delay=3),
    "offsets": offsets,
    "no-order": simple(partial(rows, 18), lambda s, _: not s.ordered, order=False, late=False),
    "each": simple(partial(pots, 50), lambda s, _: s.only, each="pot", unit="P1"),
    "suspect": simple(timed(20), lambda _, it: it.gate.held_, slip=True),
    "updated": simple(timed(21), lambda _, it: it.log.end == OLD, updated=True, delay=2),
}


# Plants


def fit_plant(name, tables, *options):
    run(".", name, "fit", *write("history", **tables), *options, "--out", "fitted")
    shutil.rmtree("history")
    for report in Path("fitted").glob("*.html"):
        report.unlink()


def each_sensor(files):
    return {
        path.name: plain(sublance.load(path).predict(files))
        for path in sorted(Path("fitted").glob("*.sensor"))
    }


def silicon_plant():
    casts = simulate_furnace(100, seed=1)
    fit_plant("silicon", {"casts": casts[:80]})
    new = write("next", casts=casts[80:])
    write("overlap", casts=casts[70:])
    return {
        "at-the-end": plain(silicon.load("fitted").forecast()),
        "next": plain(silicon.load("fitted").forecast(new)),
        "sensors": each_sensor(new),
    }


def alloy_plant():
    heats = Shop(90, seed=1).table()
    save_csv(ALLOYS, Path("alloys.csv"))
    Path("shop.toml").write_text(as_toml(shop_config(), SCHEMA), "utf-8")
    fit_plant("alloy", {"heats": heats[:80]}, "--alloys", "alloys.csv", "--config", "shop.toml")
    Path("shop.toml").unlink()
    ladle, heat = alloy.load("fitted"), {"grade": "Rebar", "initial": {"C": 0.06, "Mn": 0.1}}
    advice = ladle.advise("alloys.csv", 80_000, **heat)
    return {
        "heat": heat,
        "request": ladle.request("alloys.csv", 80_000, **heat),
        "advice": {key: advice[key] for key in ("cost", "chance", "centred", "plant_on_grade")},
        "sensors": each_sensor(write("next", heats=heats[80:])),
    }


def levelling_plant():
    old, mill = 200, SimulatedMill(230, seed=1)

    def bars(tables, start, stop):
        chosen = pl.col("Coil").is_in(mill.names[start:stop].tolist())
        return {name: table.filter(chosen) for name, table in tables.items()}

    history, new = split(mill, old)
    fit_plant("levelling", history)
    rolled = {name: mill.tables()[name] for name in ("coils", "centre-lines")}
    loaded, files = levelling.load("fitted"), write("next", **bars(new, old + 20, None))
    answers = {
        "next": plain(loaded.preset(files)),
        "sensors": each_sensor(write("prepared", bars=loaded.prepare(files))),
    }
    answers["rolled"] = plain(
        loaded.preset(write("rolled", **bars(rolled, old - 5, old + 20)), update=True)
    )
    return answers | {"after-rolled": plain(loaded.preset(files))}


def thickness_plant():
    log = simulate_stand(2, 1, seed=1)
    coils = log.partition_by("Coil")
    fit_plant("thickness", {"stand": pl.concat(coils[:-2])})
    stand, files = thickness.load("fitted"), write("next", stand=coils[-2])
    write("overlap", stand=pl.concat(coils[-3:-1]))
    answers = {
        "sensors": each_sensor(write("prepared", stand=stand.prepare(files))),
        "next": plain(stand.estimate(files, update=True)),
    }
    return answers | {"after-next": plain(stand.estimate(write("after-next", stand=coils[-1])))}


def alumina_plant():
    daily = simulate_daily(3, 46, seed=1)
    old = pl.col("Date") < daily["Date"].unique().sort()[40]
    fit_plant("alumina", {"daily": daily.filter(old)})
    return {"sensors": each_sensor(write("next", daily=daily.filter(~old)))}


# The service

NEVER_STALE = "--stale-after", "36500d"


class Feed:
    """One sensor's events. Each result comes after the reading that follows its sample."""

    def __init__(self, frame, live, process=None, **options):
        self.frame, self.process, self.options = frame, process, options
        self.rows, self.end = frame.to_dicts(), OLD + live
        self.starts = [OLD, *[self.end - 30] * (live > 60)]

    def fit(self, path, stop=OLD):
        tables = one_table if self.process is None else by_time(self.process)
        known = self.frame if stop > OLD else changed(self.frame, "y", [UNSAMPLED], np.nan)
        files = write("history", **tables(known, 0, stop))
        self.refitted = stop > OLD
        sublance.fit(files, "y", model="ridge", **self.options).save(path)
        shutil.rmtree("history")

    def id(self, number):
        return str(self.rows[number].get("heat", f"r{number}"))

    def reading(self, number):
        row = self.rows[number]
        if self.process is not None:
            row = self.process.filter(time=row["time"]).row(0, named=True)
        return message(self.id(number), row)

    def collected(self, number):
        """The readings between this sample and the one before."""
        if self.process is None:
            return []
        during = pl.col("time").is_between(*self.frame["time"][number - 1 : number + 1], "none")
        found = self.process.filter(during).to_dicts()
        return [message(f"r{number}-{place}", row) for place, row in enumerate(found)]

    def result(self, number, times=1.0):
        row = self.rows[number]
        sent = {"id": self.id(number), "value": times and round(times * row["y"], 4)}
        if number < OLD and "time" in row:
            sent = {"sample_time": row["time"].isoformat(), "value": sent["value"]}
            sent["values"] = {"pot": row["pot"]} if "pot" in row else {}
        if "s" in row:
            sent["values"] = {"s": row["s"]}
        return "labs", sent

    def before(self):
        """Each event, with the status or outcome that it is here for."""
        odd = {}
        for start in self.starts:
            odd |= {start + 6: 10, start + 10: 10, start + 22: 0}
        for number in range(OLD, self.end):
            yield from ((event, "collected") for event in self.collected(number))
            yield self.reading(number), None
            if number > OLD and (times := odd.get(number - 1, 1)):
                yield self.result(number - 1, times), "learned" if times == 1 else "suspect"
            for start in self.starts:
                if number == start + 20:
                    yield self.result(start + 10), "correction"
                    yield self.result(start + 14, 1.1), "correction"
                    yield self.result(start + 16, None), "correction"
            if number == OLD + 3:
                yield self.result(UNSAMPLED), "learned" if self.labelled else "unmatched"
                yield ("labs", {"id": "nobody", "value": 0.5}), "unmatched"
            if number == self.end - 5 and self.labelled:
                kind, old = self.reading(OLD - 5)
                yield (kind, old), "already-seen"
        yield from ((event, "collected") for event in self.collected(self.end)[:3])
        yield self.result(self.end), "unmatched"  # its reading comes after the restart
        yield self.result(self.end - 1), "learned"

    @property
    def labelled(self):
        return bool({"time", "heat"} & set(self.frame.columns))

    def next(self, start=0, stop=8):
        for number in range(self.end + start, self.end + stop):
            yield from self.collected(number)[3 * (number == self.end) :]
            yield self.reading(number)
            yield self.result(number)

    def repeats(self):
        for number in (OLD, self.end - 1):
            kind, sent = self.reading(number)
            yield kind, sent | {"values": sent["values"] | {"a": 60.0}}
            yield self.result(number)
        yield self.result(self.starts[-1] + 14, 1.1)

    def corrections(self):
        yield self.result(self.end - 4, 1.1)
        yield self.result(self.end - 1, 0.9)
        yield self.result(self.starts[-1] + 6)  # held as suspect
        yield self.result(self.starts[-1] + 16)  # withdrawn
        yield self.result(self.end - 3, None)
        yield from self.next(0, 4)
        yield self.result(OLD + 2, 1.15)  # from before any checkpoint
        if self.labelled and not self.refitted:
            yield self.result(UNSAMPLED, 1.1)
        yield from self.next(4, 8)

    def late_results(self):
        yield from (self.result(start + 22) for start in self.starts)
        yield from self.next()


def message(id, row):
    values = {name: cell for name, cell in row.items() if name not in ("time", "heat", "y", "s")}
    stamp = {"time": row["time"].isoformat()} if "time" in row else {}
    return "readings", {"id": id, **stamp, "values": values}


@contextmanager
def serving(state, files):
    log = Path("log.txt")
    command = [sys.executable, "-m", "sublance", "serve", *files, "--state", state, *NEVER_STALE]
    with log.open("w") as out:
        process = subprocess.Popen([*command, "--port", "0"], stdout=out, stderr=out)
    try:
        while not (address := re.search(r" at (http\S+)/\n", log.read_text())):
            assert process.poll() is None, log.read_text()
            time.sleep(0.05)
        with httpx.Client(base_url=f"{address[1]}/v1/sensors/", trust_env=False) as http:
            yield http
    finally:
        process.kill()
        process.wait()
        log.unlink()


def without(answer, *keys):
    if isinstance(answer, list):
        return [without(item, *keys) for item in answer]
    if isinstance(answer, dict):
        return {key: without(item, *keys) for key, item in answer.items() if key not in keys}
    return answer


def service():
    lab, process = fast_tables(63, 210)
    with_lab = rows(60, 480, minutes=10).with_columns(s=(pl.col("c") / 500 + 0.03).round(4))
    noise = pl.Series(np.random.default_rng(60).normal(0, 0.002, 480))
    feeds = {
        "timed": Feed(with_lab.with_columns((pl.col("s") + noise).round(4)), 310, lab=["s"]),
        "grouped": Feed(pots(70, 210), 40, group="pot", delay="45min"),
        "averaged": Feed(lab, 40, process),
        "ahead": Feed(rows(64, 210, minutes=10), 40, ahead=2),
        "keyed": Feed(keyed(rows(65, 210)), 40, key="heat"),
        "bare": Feed(rows(66, 210), 40),
        "swapped": Feed(rows(67, 210, minutes=10), 45),
    }
    feeds = {f"simulated-{name}": feed for name, feed in feeds.items()}
    files, swapped = [f"{name}.sensor" for name in feeds], "simulated-swapped"
    for name, feed in feeds.items():
        feed.fit(f"{name}.sensor")
    feeds[swapped].fit(new := f"refitted/{swapped}.sensor", OLD + 2)

    def send(http, name, event):
        return http.post(f"{name}/{event[0]}", json=event[1]).raise_for_status().json()

    def state(http, name):
        return without(http.get(name).json(), "age_seconds", "revision", "reason")

    def history(http, name):
        return http.get(f"{name}/history", params={"limit": 10_000}).json()

    with serving("state", files) as http:
        for name, feed in feeds.items():
            for event, wanted in feed.before():
                answer = send(http, name, event)
                found = answer.get("outcome") or answer["status"]
                assert wanted in (None, found), (name, event, answer)
                if name == swapped and event == feed.reading(OLD + 27):
                    run(".", "journal", "swap", swapped, new, "--state", "state")
        answers = {
            "history": {name: history(http, name) for name in feeds},
            "state": {name: state(http, name) for name in feeds},
        }
    check_killed(answers)

    def restarted(events, names=feeds, rollback=False):
        """What a copy of the folder answers. An absent time is now, so it is not recorded."""
        shutil.copytree("state", "copy")
        if rollback:
            run(".", "journal", "rollback", swapped, "--state", "copy")
        found = {}
        with serving("copy", files) as http:
            for name in names:
                free = ["reason", *["time"] * ("time" not in feeds[name].frame.columns)]
                steps = [
                    [*event, without(send(http, name, event), *free)]
                    for event in events(feeds[name])
                ]
                found[name] = {"events": steps, "state": without(state(http, name), *free)}
        shutil.rmtree("copy")
        return found

    for events in (Feed.next, Feed.repeats, Feed.corrections, Feed.late_results):
        answers[events.__name__.replace("_", "-")] = restarted(events)
    answers["rollback"] = restarted(Feed.next, [swapped], rollback=True)
    for part in ("corrections", "late-results", "rollback"):
        for name, found in answers[part].items():
            ours, theirs = (
                [answer for kind, _, answer in each["events"] if kind == "readings"]
                for each in (found, answers["next"][name])
            )
            assert differ(ours, theirs), (part, name)

    shutil.copytree("state", "copy")
    run(".", "journal", "export", "simulated-timed", "--state", "copy", "--out", "exported.csv")
    shutil.rmtree("copy")
    return answers


def check_killed(answers):
    """Some events are only in the -wal file, and some come after a real checkpoint."""
    for name in ("with", "without"):
        shutil.copytree("state", name)
    Path("without/journal.sqlite-wal").unlink()
    count = "SELECT count(*) FROM readings"
    with (
        closing(sqlite3.connect("with/journal.sqlite")) as whole,
        closing(sqlite3.connect("without/journal.sqlite")) as part,
    ):
        assert 0 < part.execute(count).fetchone()[0] < whole.execute(count).fetchone()[0]
        saved = whole.execute("SELECT max(count) FROM checkpoints WHERE NOT base").fetchone()[0]
    assert 256 <= saved < answers["state"]["simulated-timed"]["readings"] - 30
    assert_agrees(answers["state"]["simulated-swapped"], {"version": 2})
    for name in ("with", "without"):
        shutil.rmtree(name)


MAKERS = {f"sensor-{name}": make for name, make in SENSORS.items()} | {
    "plant-silicon": silicon_plant,
    "plant-alloy": alloy_plant,
    "plant-levelling": levelling_plant,
    "plant-thickness": thickness_plant,
    "plant-alumina": alumina_plant,
    "service": service,
}


def pack(name):
    target = archive(name).resolve()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        answers = json.dumps(MAKERS[name](), allow_nan=False).encode()
        files = {p.as_posix(): p.read_bytes() for p in sorted(Path().rglob("*")) if p.is_file()}
    places = [folder, Path(sublance.__file__).parents[2], sys.prefix, Path(__file__).parent]
    for file, content in (files | {"answers": answers}).items():
        assert not any(str(place).encode() in content for place in places), file
    # Compressed as one, because a state folder holds each sensor several times.
    with zipfile.ZipFile(inner := io.BytesIO(), "w") as packed:
        for file, content in files.items():
            packed.writestr(zipfile.ZipInfo(file), content)
    with zipfile.ZipFile(target, "w") as packed:
        for file, content in {"answers.json": answers, "files.zip": inner.getvalue()}.items():
            packed.writestr(zipfile.ZipInfo(file), content, zipfile.ZIP_LZMA)
    print(f"{target.name}: {target.stat().st_size:,} bytes")


if __name__ == "__main__":
    assert store.FORMAT == 1, "run this with the 0.1.0 code"
    for name in sys.argv[1:] or MAKERS:
        if not archive(name).exists():
            pack(name)
