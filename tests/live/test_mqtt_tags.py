"""What a gateway's messages mean, and for how long, on a clock that the tests turn."""

import json
import random
from datetime import datetime

import pytest

from sublance.live.links.mqtt_payloads import many_values, one_value
from sublance.live.links.mqtt_settings import GatewayFeed
from sublance.live.links.mqtt_tags import GatewayTags
from sublance.live.links.trigger import Trigger

NOW = 1_773_477_000.0
LOCAL = datetime.fromtimestamp(NOW).isoformat()


def gateway(**settings):
    feed = GatewayFeed(name="si", tags={"a": "a", "b": "b"}, **settings)
    return GatewayTags(feed, 10, Trigger())


def hear(tags, second, retained=False, **payloads):
    for topic, payload in payloads.items():
        tags.hear(topic, json.dumps(payload).encode(), retained, NOW + second)


def good(tags, second):
    return {name: v.value for name, v in tags.values(NOW + second).items() if not v.fault}


@pytest.mark.parametrize(
    "payload, stamp",
    [
        (b"7.5", None),
        (b"\xef\xbb\xbf 7.5\r\n\0", None),
        (b"+7.50", None),
        (b'"7.5"', None),
        (b'{"Value": 7.5, "Quality": "GOOD", "Timestamp": "2026-03-14T08:30:00Z"}', NOW),
        (b'{"v": 7.5, "q": true, "t": 1773477000000}', NOW),
        (b'{"val": "7.5", "q": 192, "ts": "1773477000"}', NOW),
        (b'{"value": 7.5, "timestamp_ms": 1773477000000, "unit": "t/h"}', NOW),
        (b'{"value": 7.5, "time": 1773477000000000000}', NOW),
        (b'{"value": 7.5, "time": "%s"}' % LOCAL.encode(), NOW),
    ],
)
def test_a_value_is_read_however_a_gateway_writes_it(payload, stamp):
    found = one_value(payload).as_number()
    assert (float(found.cell), found.fault, found.stamp) == (7.5, "", stamp)


@pytest.mark.parametrize(
    "payload",
    [
        *(b"", b"null", b"NaN", b"Bad Input", b"7,5", b"1e999", b"\xff\xfe", b'{"v": 7.5', b"{}"),
        *(b'{"v": 7.5, "q": %s}' % q for q in (b"false", b"0", b"64", b'"Uncertain"', b"{}")),
        b'{"v": 7.5, "StatusCode": 2147483648}',
        b'{"v": 7.5, "t": "14.03.2026"}',
        b'{"v": 7.5, "t": NaN}',
        b'{"v": "\\ud800"}',
        pytest.param(b"[" * 100_000, id="deep"),
        pytest.param(b"9" * 5000, id="long"),
    ],
)
def test_anything_else_is_no_value_and_has_a_cause(payload):
    found = one_value(payload).as_number()
    assert found.cell is None and found.fault


def test_the_file_may_say_which_quality_is_good():
    assert one_value(b'{"v": 1, "q": 0}', 0).value == 1
    assert one_value(b'{"v": 1, "q": 192}', 0).fault


@pytest.mark.parametrize(
    "message",
    [
        {"timestamp": 5, "values": [{"id": "T", "v": 1, "q": True, "t": NOW * 1000}]},
        {"timestamp": NOW * 1000, "values": [{"id": "T", "v": 1}, "stray", {"v": 2}]},
        [{"tagname": "T", "value": 1, "timestamp": NOW * 1000}],
        {"id": "T", "v": 1, "t": NOW},
        {"ts": NOW, "values": {"T": 1}},
        {"time": LOCAL, "T": 1},
    ],
)
def test_many_tags_are_read_from_kepwares_json_and_its_kin(message):
    assert many_values(json.dumps(message).encode()) == {"T": [(1, "", NOW)]}


def test_a_silent_old_future_or_retained_value_does_not_count():
    tags = gateway()
    hear(tags, 0, retained=True, a=1, b={"v": 2, "t": NOW - 5})
    assert good(tags, 0) == {"b": 2}
    hear(tags, 1, a=3)
    assert (good(tags, 10), good(tags, 12)) == ({"a": 3}, {})
    hear(tags, 20, a={"v": 4, "t": NOW - 7200}, b={"v": 5, "t": NOW + 8 * 3600})
    assert good(tags, 20) == {}
    hear(tags, 21, a={"v": 6, "t": NOW + 21}, b={"v": 7, "t": NOW + 21})
    hear(tags, 22, a={"v": 8, "t": NOW - 100})  # from the gateway's store
    assert good(tags, 22) == {"a": 6, "b": 7}
    hear(tags, 23, a={"v": 6, "q": False, "t": 0})
    assert good(tags, 23) == {"b": 7}


def test_a_tag_sent_on_change_holds_only_while_its_gateway_lives():
    tags = gateway(on_change=["b"])
    hear(tags, 0, retained=True, a=1, b=2)
    assert good(tags, 0) == {}
    for second in range(0, 3600, 5):
        hear(tags, second, a=3)
    assert (good(tags, 3600), good(tags, 3611)) == ({"a": 3, "b": 2}, {})
    tags.forget()
    hear(tags, 3620, a=4)
    assert good(tags, 3620) == {"a": 4}

    tags = gateway(on_change=True, heartbeat="beat")
    hear(tags, 0, a=1, b=2)
    hear(tags, 100, a=3)
    assert good(tags, 100) == {"a": 3}
    hear(tags, 101, beat=0)
    assert good(tags, 111) == {"a": 3, "b": 2, "beat": 0}


def test_a_trigger_is_dated_only_if_an_earlier_change_would_have_been_heard():
    tags = gateway(trigger="heat")
    hear(tags, 0, retained=True, heat=1)
    assert tags.trigger.change.is_first
    for second in range(0, 600, 5):
        hear(tags, second, a=1)
    hear(tags, 600, heat=2)
    assert tags.trigger.change[:2] == ("2", NOW + 600)
    hear(tags, 8000, a=1, heat=3)  # The gateway is back, and sends all that it has.
    assert tags.trigger.change[:2] == ("3", NOW + 600)
    hear(tags, 8001, heat={"v": 4, "t": NOW + 7995})
    assert tags.trigger.change[:2] == ("4", NOW + 7995)

    tags = gateway(trigger="heat", sent_on_trigger=True)
    hear(tags, 8000, a=1, heat=3)
    assert tags.trigger.change[:2] == ("3", NOW + 8000)


@pytest.mark.parametrize("seed", range(20))
def test_a_value_that_counts_was_the_last_one_sent_and_is_recent(seed):
    """Each value is the second at which it was sent, so it shows its own age."""
    chance, tags, second, last = random.Random(seed), gateway(on_change=["b"]), 0, {}
    for _ in range(200):
        second += chance.choice([0, 1, 3, 12])
        name, kind = chance.choice("ab"), chance.choice(["bare", "bare", "stamped", "bad", "cut"])
        if kind == "cut":
            tags.forget()
            last = {}
        else:
            stamped = {"v": second, "t": NOW + second, "q": kind != "bad"}
            hear(tags, second, **{name: second if kind == "bare" else stamped})
            last[name] = None if kind == "bad" else second
        found = good(tags, second)
        assert all(last[name] == value for name, value in found.items())
        assert ("a" in found) == (last.get("a") is not None and second - last["a"] <= 10)
