"""The MQTT link in this process, against a real Mosquitto: gateways, sessions and the check."""

import asyncio
import shutil
import ssl
import time
from contextlib import asynccontextmanager
from datetime import datetime, timedelta

import polars as pl
import pytest
from live_peers import in_a_loop, running, soon
from live_plant import Inside, bands
from made_up import fit, numbers, plant, times
from numpy.testing import assert_allclose
from wine import run_linux

import sublance
from sublance.live import views
from sublance.live.links.file import read_links
from sublance.live.links.mqtt import MqttLink
from sublance.live.links.mqtt_check import check_mqtt
from sublance.live.messages import LinkReading

FRAME = plant(260)
ROWS = FRAME[200:].drop("y").to_dicts()
TAGS = 'tags = { a = "a", b = "b", c = "c" }'
QUICK = 'every = "0.2s"', 'max_age = "1.5s"'


@pytest.fixture(scope="module")
def sensor():
    return fit(FRAME[:200], "ridge")


@pytest.fixture
def service(inside, sensor):
    return inside(sensor)


@pytest.fixture
def plant_broker(broker):
    broker.start()
    broker.join()
    return broker


def settings_of(broker, *feed, link=("insecure = true",)):
    broker.links(*link, *(["[[mqtt.sensor]]", 'name = "si"', *feed] if feed else []))
    return read_links(broker.folder / "links.toml").mqtt


@asynccontextmanager
async def linked(broker, service, *feed, **options):
    async with running(MqttLink(service.service, settings_of(broker, *feed, **options))) as link:
        await soon(lambda: not (link.fault or (link.gateways and link.gateways.fault)))
        yield link


def history(service):
    return views.history(service.served, 100, None)


def kepware(values, age=0.0, **qualities):
    stamp = round((time.time() - age) * 1000)
    items = [{"id": n, "v": v, "q": qualities.get(n, True), "t": stamp} for n, v in values.items()]
    return {"iotgateway": {"timestamp": round(time.time() * 1000), "values": items}}


async def sending(broker, messages, condition):
    """Publish, as a gateway does again and again, until the condition holds."""
    for row in ROWS * 5:
        if condition():
            return
        broker.publish(messages(row))
        await asyncio.sleep(0.1)
    pytest.fail("waited in vain")


@pytest.mark.parametrize("form", [pytest.param("topics", marks=pytest.mark.slow), "kepware"])
@in_a_loop
async def test_a_gateways_casts_give_the_estimates_of_predict(form, plant_broker, service, sensor):
    topic, shaped = (['topic = "iotgateway"'], kepware) if form == "kepware" else ([], dict)
    async with linked(plant_broker, service, 'trigger = "heat"', *topic, TAGS):
        plant_broker.publish(shaped({"heat": 0, **ROWS[9]}))
        for number, row in enumerate(ROWS[:3]):
            plant_broker.publish(shaped({"heat": 101 + number, **row}))  # The tags follow it.
            await soon(lambda n=number: service.served.count > n)
            await service.send("labs", {"id": 101 + number, "value": FRAME["y"][200 + number]})
        await soon(lambda: len(plant_broker.got("estimates")) == 3)
    expected = numbers(sensor.predict(FRAME[200:203]))
    assert_allclose(bands(plant_broker.got("estimates")), expected, rtol=1e-8)


@in_a_loop
async def test_retained_silent_and_queued_tags_never_give_ok(plant_broker, service):
    def status_is(word):
        return lambda: service.state["status"] == word

    def silent():
        return service.state["links"]["gateway-tags"].endswith("b: silent for over 1.5 s")

    plant_broker.publish(ROWS[0], retain=True)
    async with linked(plant_broker, service, *QUICK, TAGS):
        await soon(lambda: "retained without a time" in service.state["reason"])
        assert service.served.count == 0
        await sending(plant_broker, dict, status_is("ok"))
        await sending(plant_broker, lambda row: {"a": row["a"], "c": row["c"]}, silent)
        count = service.served.count
        await soon(lambda: service.served.count > count)
        assert history(service)[-1]["status"] != "ok"
        await soon(status_is("no-link"))
        assert "no tag has a good value" in service.state["reason"]
    count = service.served.count
    plant_broker.publish(ROWS[1])  # A lasting session would keep these.
    async with linked(plant_broker, service, *QUICK, TAGS):
        await asyncio.sleep(0.6)
    assert service.served.count == count


@in_a_loop
async def test_kepwares_steady_tags_hold_and_its_old_or_bad_ones_do_not(plant_broker, service):
    feed = 'topic = "iotgateway"', 'on_change = ["c"]', *QUICK, TAGS

    def newest():
        return service.served.records.newest_row()

    def changing(row, **options):
        return kepware({"a": row["a"], "b": row["b"]}, **options)

    async with linked(plant_broker, service, *feed):
        plant_broker.publish(kepware(ROWS[0], age=7200))
        await soon(lambda: "last stamped over 1.5 s ago" in service.state["reason"])
        assert service.served.count == 0
        await sending(plant_broker, changing, lambda: service.served.count >= 3)
        assert (newest().values["c"], newest().answer["status"]) == (ROWS[0]["c"], "ok")
        await sending(
            plant_broker, lambda row: changing(row, b=False), lambda: newest().values["b"] is None
        )
        assert newest().answer["status"] == "missing-input"
        plant_broker.stop()
        await soon(lambda: service.state["status"] == "no-link")
        plant_broker.start()
        await soon(lambda: len(plant_broker.subscribed) == 2)
        await sending(plant_broker, changing, lambda: newest().values["c"] is None)
        await sending(plant_broker, kepware, lambda: newest().values["c"] is not None)


@in_a_loop
async def test_a_gateway_that_speaks_only_at_a_cast_may_pulse_with_0_and_1(plant_broker, service):
    feed = 'trigger = "tap"', "sent_on_trigger = true", 'max_age = "1.5s"', TAGS
    async with linked(plant_broker, service, *feed):
        for number, row in enumerate(ROWS[:3]):
            plant_broker.publish(row | {"tap": 1}, retain=True)
            await soon(lambda n=number: service.served.count > n)
            plant_broker.publish({"tap": int(number == 2)}, retain=True)
    async with linked(plant_broker, service, *feed):  # All that is retained comes again.
        await asyncio.sleep(0.7)
        await soon(lambda: not any(service.state["links"].values()))
    assert [reading.values for reading in service.served.records.between(0, 9)] == ROWS[:3]


@in_a_loop
async def test_each_pot_takes_its_own_tags_from_one_message(plant_broker, inside):
    pots = FRAME[:200].with_columns(pot=pl.Series(["P1", "P2"] * 100))
    service = inside(fit(pots, "ridge", group="pot"))

    def entry(pot):
        tags = ", ".join(f'{name} = "{pot}.{name}"' for name in "abc")
        return f'group = "{pot}"', 'topic = "iotgateway"', *QUICK, f"tags = {{ {tags} }}"

    def state(pot):
        return views.state(service.served, pot)

    def only_the_first(row):
        return kepware({f"P1.{name}": value for name, value in row.items()})

    feed = *entry("P1"), "[[mqtt.sensor]]", 'name = "si"', *entry("P2")
    async with linked(plant_broker, service, *feed):
        await sending(plant_broker, only_the_first, lambda: service.served.count >= 4)
        assert state("P1")["estimate"] is not None
        assert (state("P2")["status"], state("P2")["estimate"]) == ("no-link", None)
    assert {row["group"] for row in history(service)} == {"P1"}


@pytest.mark.parametrize("ahead", [{}, {"ahead": 1}])
@in_a_loop
async def test_a_lost_tag_is_named_even_where_the_sensor_would_hold_it_quietly(ahead, inside):
    frame = FRAME[:200].with_columns(pl.when(pl.int_range(200) % 4 == 0).then("b"))
    frame = frame.insert_column(0, times(200, 1, datetime.now() - timedelta(minutes=201)))
    service, statuses = inside(fit(frame, "ridge", **ahead)), []
    for number, lost in enumerate(([], [], ["b"])):
        values = ROWS[number] | ({"b": None} if number else {})
        reading = LinkReading(id=str(number), values=values, lost=lost)
        statuses.append((await service.service.read("si", [reading], "gateway"))[0]["status"])
    assert statuses == ["ok", "ok", "missing-input"]
    assert (service.state["status"], service.state["reason"]) == ("missing-input", "missing: b")


@in_a_loop
async def test_a_reading_with_no_time_is_not_current_if_it_was_retained_or_has_waited(
    plant_broker, service
):
    plant_broker.send([("readings", {"id": "kept", "values": ROWS[0]})], retain=True)
    async with linked(plant_broker, service):
        (error,) = await soon(lambda: plant_broker.got("errors"))
        assert "retained and has no time" in error["detail"]
        assert service.state["status"] == "waiting"
    service.served.stale_after = 1.0
    plant_broker.send([("readings", {"id": str(n), "values": ROWS[n]}) for n in range(30)])
    await asyncio.sleep(1.1)
    async with linked(plant_broker, service) as link:
        await soon(lambda: service.served.count == 30 and not link.has_backlog)
        assert service.state["status"] == "stale"
        service.served.stale_after = 60.0
        plant_broker.send([("readings", {"id": "new", "values": ROWS[30]})])
        await soon(lambda: service.served.count == 31)
        assert service.state["age_seconds"] < 1


@in_a_loop
async def test_a_copied_state_folder_gets_its_own_session_and_a_renamed_one_keeps_it(
    plant_broker, service, tmp_path
):
    async with linked(plant_broker, service) as link:
        own_id = link.connection.client_id
    service.stack.close()
    shutil.copytree(service.folder, tmp_path / "copy")
    service.folder = service.folder.rename(tmp_path / "renamed")
    service.restart()
    copy = Inside(service.file, tmp_path / "copy")
    with copy.stack:
        async with linked(plant_broker, service) as link, linked(plant_broker, copy):
            plant_broker.send([("readings", {"id": n, "values": ROWS[n]}) for n in range(10)])
            await soon(lambda: service.served.count == copy.served.count == 10)
    assert link.connection.client_id == own_id


@pytest.mark.slow
@in_a_loop
async def test_two_services_with_one_client_id_say_so_until_one_stops(
    plant_broker, inside, sensor, monkeypatch
):
    one, other = inside(sensor), inside(sensor)
    settings = settings_of(plant_broker, link=["insecure = true", 'client_id = "same"'])
    async with running(MqttLink(one.service, settings)):
        async with running(MqttLink(other.service, settings)):
            for service in (one, other):
                await soon(lambda s=service: "the client_id same" in s.state["reason"])
        monkeypatch.setattr("sublance.live.links.mqtt_connection._BRIEF_SECONDS", 0.5)
        await soon(lambda: one.state["status"] == "waiting")


@in_a_loop
async def test_the_check_names_each_fault_and_leaves_the_service_alone(
    plant_broker, service, sensor
):
    link = "insecure = true", 'client_id = "si"'
    plant_broker.publish(
        {"a": 1, "b": {"v": 2, "q": False}, "d": {"v": 3, "t": time.time()}}, retain=True
    )
    plant_broker.send([("labs", b"{")], retain=True)
    feed = 'trigger = "heat"', TAGS.replace("}", ', d = "d" }')
    async with linked(plant_broker, service, link=link) as running_link:
        await soon(lambda: plant_broker.got("errors") and plant_broker.heard["sublance/online"])
        since = running_link.connection._connected_at
        settings = settings_of(plant_broker, *feed, link=link)
        found = await check_mqtt(settings, {"si": sensor.application}, 0.2)
        assert running_link.connection._connected_at == since
        assert plant_broker.heard["sublance/online"] == [b"true"]
    faults = {where: text for is_fault, where, text in found if is_fault}
    assert "Invalid JSON" in faults.pop("mqtt sublance/si/labs")
    assert faults == {
        "mqtt si, tags.a = a": "retained without a time, so of unknown age",
        "mqtt si, tags.b = b": "of quality false",
        "mqtt si, tags.c = c": "nothing came. Check the topic, or --wait longer than 0.2s.",
    }
    assert (False, "mqtt si, tags.d = d", "3") in found


@in_a_loop
async def test_the_check_offers_the_id_that_was_meant(plant_broker):
    plant_broker.publish(kepware({"PLC.Blast": 1, "PLC.Coal": 2}), retain=True)
    feed = 'topic = "iotgateway"', 'tags = { a = "PLC.Blast", b = "PLC.Cole" }'
    _, blast, coal = await check_mqtt(settings_of(plant_broker, *feed), {}, 0.1)
    assert not blast.is_fault and coal.is_fault and "but PLC.Coal did" in coal.text


@pytest.mark.skipif(not shutil.which("openssl"), reason="no openssl")
@in_a_loop
async def test_the_extension_that_an_authority_lacks_is_named_and_the_advice_mends_it(
    broker, tmp_path, monkeypatch
):
    def openssl(words):
        run_linux(["openssl", *words.split()], tmp_path)

    def as_from_python_3_13(*arguments, made=ssl.create_default_context, **keywords):
        context = made(*arguments, **keywords)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    async def verdict(*link):
        return (await check_mqtt(settings_of(broker, link=link), {}, 1))[0].text

    monkeypatch.setattr(ssl, "create_default_context", as_from_python_3_13)
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    openssl(f"{new} -subj /CN=ca -keyout ca.key -out ca.pem")
    names = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    openssl(f"{new} -subj /CN=b -keyout b.key -out b.pem -CA ca.pem -CAkey ca.key {names}")
    broker.start(f"certfile {tmp_path}/b.pem", f"keyfile {tmp_path}/b.key", "allow_anonymous true")
    advice = await verdict('ca_file = "ca.pem"')
    assert "insist on: keyUsage." in advice
    openssl(f"{advice.partition('with openssl ')[2]} -subj /CN=ca -key ca.key -out ca.pem")
    assert await verdict('ca_file = "ca.pem"') == "connected with TLS"
    assert "wants TLS" in await verdict("insecure = true")


@pytest.mark.parametrize(
    "feed, refusal",
    [
        (['tags.a = "a"'], "lack b, c"),
        ([TAGS], "pace is unknown"),
        (['tags.a = "plant/#"'], "not one topic"),
        ([TAGS, 'on_change = ["d"]'], "not among the tags"),
        ([TAGS, 'id = "heat"'], "only with a trigger"),
    ],
)
def test_a_faulty_entry_is_refused_before_any_connection(feed, refusal, plant_broker, service):
    with pytest.raises(sublance.SublanceError, match=refusal):
        MqttLink(service.service, settings_of(plant_broker, *feed))
