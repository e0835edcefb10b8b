"""A real Mosquitto broker, and real OPC UA servers of two makes, all on loopback."""

import asyncio
import functools
import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from asyncua import Server, ua
from asyncua.crypto.permission_rules import User, UserRole
from languages import english_in
from live_plant import free_port, until
from paho.mqtt.client import CallbackAPIVersion, Client
from wine import UNDER_WINE, LinuxProcess

from sublance.base.languages import in_language, reworded

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
if UNDER_WINE and Path("Z:/usr/sbin/mosquitto").exists():
    MOSQUITTO = "/usr/sbin/mosquitto"
NODE_OPCUA = Path(__file__).with_name("node_opcua")
NODES = dict.fromkeys("abc", ua.VariantType.Double) | {
    "heat": ua.VariantType.Int32,
    "estimate": ua.VariantType.Float,
    "status": ua.VariantType.String,
    "heartbeat": ua.VariantType.Int16,
}


class Broker:
    """With a client of its own, which plays the plant."""

    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None
        self.heard, self.subscribed = defaultdict(list), []
        self.client = client = Client(CallbackAPIVersion.VERSION2, "plant", clean_session=False)
        client.on_connect = lambda *_: client.subscribe("sublance/#", 1)
        client.on_subscribe = lambda *_: self.subscribed.append(True)
        client.on_message = lambda *given: self.heard[given[2].topic].append(given[2].payload)
        client.reconnect_delay_set(1, 1)

    def start(self, *settings):
        lines = [f"listener {self.port} 127.0.0.1", f"user {getpass.getuser()}", "persistence true"]
        lines += [f"persistence_location {self.folder}/", *(settings or ["allow_anonymous true"])]
        # Its files are named from its folder, since under wine it knows that by another path.
        text = "\n".join(lines).replace(str(self.folder), ".").replace(os.sep, "/")
        (self.folder / "broker.conf").write_text(f"{text}\n", newline="\n")
        command = [MOSQUITTO, "-c", "broker.conf"]
        if UNDER_WINE:
            self.process = LinuxProcess(command, self.folder)
        else:
            self.process = subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL)

        def listening():
            with socket.socket() as probe:
                return not probe.connect_ex(("127.0.0.1", self.port))

        until(listening)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def join(self):
        self.client.connect("127.0.0.1", self.port)
        self.client.loop_start()
        until(lambda: self.subscribed)

    def send(self, sent, **options):
        for kind, message in sent:
            self.publish({f"sublance/si/{kind}": message}, **options)

    def publish(self, messages, **options):
        """As a gateway does: a payload for each topic."""
        for topic, message in messages.items():
            payload = message if isinstance(message, bytes) else json.dumps(message)
            self.client.publish(topic, payload, 1, **options).wait_for_publish(60)

    def got(self, kind):
        return [json.loads(payload) for payload in self.heard[f"sublance/si/{kind}"]]

    def links(self, *lines):
        text = "\n".join(["[mqtt]", 'host = "127.0.0.1"', f"port = {self.port}", *lines])
        (self.folder / "links.toml").write_text(text)
        return "--links", "links.toml"


class OpcUaServer:
    def __init__(self, folder):
        self.folder, self.url = folder, f"opc.tcp://127.0.0.1:{free_port()}"
        self.nodes = dict(NODES)

    def links(self, *lines):
        lines = ["[opcua]", f'url = "{self.url}"', 'poll = "0.05s"', *lines]
        (self.folder / "links.toml").write_text("\n".join(lines))
        return "--links", "links.toml"


class Plc(OpcUaServer):
    """asyncua's server."""

    def __init__(self, folder):
        super().__init__(folder)
        self.loop, self.server = asyncio.new_event_loop(), None
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(120)

    def get_user(self, _, username=None, password=None, certificate=None):
        return User(role=UserRole.User) if (username, password) == ("sensor", "right") else None

    def start(self, certificate=None, key=None):
        server = self.server = Server(user_manager=self if certificate else None)
        self.call(server.init())
        server.set_endpoint(self.url)
        policy = ua.SecurityPolicyType
        server.set_security_policy(
            [policy.Basic256Sha256_SignAndEncrypt if certificate else policy.NoSecurity]
        )
        if certificate:
            self.call(server.load_certificate(certificate))
            self.call(server.load_private_key(key))
        self.call(server.register_namespace("urn:plc"))
        for name, kind in self.nodes.items():
            first = ua.Variant(blank_of(kind), kind)
            node = self.call(server.nodes.objects.add_variable(f"ns=2;s={name}", name, first))
            self.call(node.set_writable(name != "locked"))
        self.call(server.start())

    def set(self, **values):
        for name, value in values.items():
            # A bad value keeps its last number, as a PLC's does.
            status = ua.StatusCode(ua.StatusCodes.UncertainLastUsableValue * (value is None))
            variant = ua.Variant(307 if value is None else value, self.nodes[name])
            data = ua.DataValue(variant, status, SourceTimestamp=datetime.now(UTC))
            self.call(self.server.write_attribute_value(ua.NodeId(name, 2), data))

    def __getitem__(self, name):
        return self.call(self.server.get_node(ua.NodeId(name, 2)).read_value())

    def close(self):
        if self.server:
            self.call(self.server.stop())
        self.loop.call_soon_threadsafe(self.loop.stop)


class NodePlc(OpcUaServer):
    """node-opcua, which shares no code with our client. It has only Aes policies, and limits."""

    def start(self):
        settings = {
            "port": int(self.url.rpartition(":")[2]),
            "folder": str(self.folder),
            "nodes": {name: kind.name for name, kind in self.nodes.items()},
            "policies": ["Aes128_Sha256_RsaOaep", "Aes256_Sha256_RsaPss"],
            "limits": {"maxNodesPerRead": 2, "maxNodesPerWrite": 2},
        }
        command = ["node", NODE_OPCUA / "server.js", json.dumps(settings)]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.certificate = self._reply()

    def _reply(self):
        return json.loads(next(line for line in self.process.stdout if line[0] == "=")[1:])

    def order(self, name, argument=None):
        print(json.dumps([name, argument], default=str), file=self.process.stdin, flush=True)
        return self._reply()

    def set(self, **values):
        self.order("set", values)

    def __getitem__(self, name):
        value = self.order("get", name)
        return float("nan") if value is None else value

    def close(self):
        self.process.kill()
        self.process.communicate()


def blank_of(kind):
    blanks = {"String": "", "Boolean": False, "DateTime": datetime(1970, 1, 1, tzinfo=UTC)}
    return blanks.get(kind.name, 0)


@asynccontextmanager
async def running(link):
    """Runs a link in this process, which is far cheaper than a service of its own."""
    task = asyncio.create_task(link.run())
    try:
        yield link
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def soon(condition, seconds=30):
    """As `until`, but it lets the links run."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        await asyncio.sleep(0.02)
    return found


def assert_can_be_reworded(fault):
    """A link's fault is made in one language, and each browser shows it in its own."""
    for language in ("zh", "ru"):
        with in_language(language):
            shown = reworded(fault)
        assert shown != fault and not english_in(shown.replace("no such table", ""))


def in_a_loop(test):
    @functools.wraps(test)
    def run(*arguments, **keywords):
        asyncio.run(test(*arguments, **keywords))

    return run
