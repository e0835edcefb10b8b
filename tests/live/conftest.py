import datetime as dt
import ipaddress
import os
import re
import subprocess
import sys

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from hosted import Client, Hosted
from live_peers import MOSQUITTO, Broker, Plc
from live_plant import HISTORY, Inside, until
from made_up import fit


@pytest.fixture(scope="session")
def sensor_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("sensor") / "si.sensor"
    fit(HISTORY).save(path)
    return path


@pytest.fixture
def inside(tmp_path):
    """Starts a service in this process on a sensor or its file, each in its own state folder."""
    started = []

    def start(sensor):
        folder = tmp_path / f"inside-{len(started)}"
        if hasattr(sensor, "save"):
            sensor.save(folder / "si.sensor")
            sensor = folder / "si.sensor"
        started.append(Inside(sensor, folder / "state"))
        return started[-1]

    yield start
    for service in started:
        service.stack.close()


class Server(Client):
    """A `sublance` command that serves on a free loopback port."""

    def __init__(self, folder, arguments, env, verify):
        self.log, self.verify = folder / f"log-{id(self)}.txt", verify
        command = [sys.executable, "-m", "sublance", *map(str, arguments), "--port", "0"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, env=os.environ | env, stdout=log, stderr=log
            )

    def ready(self):
        def address():
            assert self.process.poll() is None, self.log.read_text("utf-8")
            return re.search(r" at (http\S+)/\n", self.log.read_text("utf-8"))

        self.url = until(address, 120)[1]
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=self.verify)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(*arguments, env=None, verify=True, command=("serve", "--state", "state")):
        servers.append(Server(tmp_path, [*command, *arguments], env or {}, verify))
        return servers[-1].ready()

    yield start
    for server in servers:
        server.kill()
    for server in servers:
        assert "Traceback" not in server.log.read_text("utf-8"), server.log.read_text("utf-8")


@pytest.fixture
def host(tmp_path):
    """As `serve`, but in this process, for a test that needs no command line and no real kill."""
    servers = []

    def start(*files, **options):
        servers.append(Hosted(tmp_path / "state", [tmp_path / file for file in files], **options))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def certify(tmp_path):
    """Makes a self-signed certificate for 127.0.0.1. Gives its file and its key's."""

    def make(name):
        key, now = rsa.generate_private_key(65537, 2048), dt.datetime.now(dt.UTC)
        subject = x509.Name.from_rfc4514_string(f"CN={name}")
        names = [
            x509.IPAddress(ipaddress.ip_address("127.0.0.1")),
            x509.UniformResourceIdentifier(f"urn:{name}"),
        ]
        days = now - dt.timedelta(1), now + dt.timedelta(1)
        certificate = (
            x509.CertificateBuilder(subject, subject, key.public_key(), 1, *days)
            .add_extension(x509.SubjectAlternativeName(names), False)
            .sign(key, hashes.SHA256())
        )
        pem, files = (
            serialization.Encoding.PEM,
            (tmp_path / f"{name}.pem", tmp_path / f"{name}-key.pem"),
        )
        files[0].write_bytes(certificate.public_bytes(pem))
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        files[1].write_bytes(key.private_bytes(pem, *plain))
        return files

    return make


@pytest.fixture
def broker(tmp_path):
    if not (MOSQUITTO or os.environ.get("CI")):
        pytest.skip("no mosquitto")
    broker = Broker(tmp_path)
    yield broker
    broker.client.disconnect()
    broker.client.loop_stop()
    broker.stop()


@pytest.fixture
def plc(tmp_path):
    plc = Plc(tmp_path)
    yield plc
    plc.close()
