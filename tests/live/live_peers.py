"""A real Mosquitto broker and a real asyncua server, both on loopback."""

import asyncio
import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
from collections import defaultdict
from pathlib import Path

from asyncua import Server, ua
from asyncua.crypto.permission_rules import User, UserRole
from live_plant import free_port, until
from paho.mqtt.client import CallbackAPIVersion, Client
from wine import UNDER_WINE, LinuxProcess

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
if UNDER_WINE and Path("Z:/usr/sbin/mosquitto").exists():
    MOSQUITTO = "/usr/sbin/mosquitto"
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
            payload = message if isinstance(message, bytes) else json.dumps(message)
            self.client.publish(f"sublance/si/{kind}", payload, 1, **options).wait_for_publish(60)

    def got(self, kind):
        return [json.loads(payload) for payload in self.heard[f"sublance/si/{kind}"]]

    def links(self, *lines):
        text = "\n".join(["[mqtt]", 'host = "127.0.0.1"', f"port = {self.port}", *lines])
        (self.folder / "links.toml").write_text(text)
        return "--links", "links.toml"


class Plc:
    def __init__(self, folder):
        self.folder, self.url = folder, f"opc.tcp://127.0.0.1:{free_port()}"
        self.nodes = dict(NODES)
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
            first = ua.Variant({"String": "", "Boolean": False}.get(kind.name, 0), kind)
            node = self.call(server.nodes.objects.add_variable(f"ns=2;s={name}", name, first))
            self.call(node.set_writable())
        self.call(server.start())

    def set(self, **values):
        for name, value in values.items():
            # A bad value keeps its last number, as a PLC's does.
            status = ua.StatusCode(ua.StatusCodes.UncertainLastUsableValue * (value is None))
            data = ua.DataValue(
                ua.Variant(307.0 if value is None else value, self.nodes[name]), status
            )
            self.call(self.server.write_attribute_value(ua.NodeId(name, 2), data))

    def __getitem__(self, name):
        return self.call(self.server.get_node(ua.NodeId(name, 2)).read_value())

    def links(self, *lines):
        lines = ["[opcua]", f'url = "{self.url}"', 'poll = "0.05s"', *lines]
        (self.folder / "links.toml").write_text("\n".join(lines))
        return "--links", "links.toml"
