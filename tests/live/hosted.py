"""A service and the `sublance` command in the tests' own process, which saves starting one."""

import asyncio
import contextlib
import socket
import threading
from concurrent.futures import Future

import httpx
import uvicorn
from typer.testing import CliRunner

from sublance import SublanceError
from sublance.base.languages import set_usual_language
from sublance.cli import app
from sublance.live import orders, state_folder
from sublance.live.links.file import read_links
from sublance.live.links.mqtt import MqttLink
from sublance.live.service import Service
from sublance.live.web import application


class Client:
    """What a test asks of a service. A subclass gives it its `http`."""

    def post(self, kind, message, name="si"):
        reply = self.http.post(f"/v1/sensors/{name}/{kind}", json=message)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def get(self, part="", name="si"):
        return self.http.get(f"/v1/sensors/{name}{part}").raise_for_status().json()

    def play(self, sent, name="si"):
        return [self.post(kind, message, name) for kind, message in sent]


class Hosted(Client):
    """It serves from a thread, on a free loopback port."""

    def __init__(self, state, files, token=None, links=None, stale_after=None):
        started = Future()

        async def run():
            with (
                state_folder.writing(state, create=True) as journal,
                socket.create_server(("127.0.0.1", 0)) as listener,
            ):
                listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                service = Service(journal, files)
                for served in service.sensors.values():
                    served.stale_after = stale_after
                routes = application(service, token)
                self.server = uvicorn.Server(uvicorn.Config(routes, log_config=None, ws="none"))
                tasks = [asyncio.create_task(orders.obey(service))]
                if links:
                    tasks.append(
                        asyncio.create_task(MqttLink(service, read_links(links).mqtt).run())
                    )
                started.set_result(listener.getsockname()[1])
                await self.server.serve([listener])

        def run_or_tell():
            try:
                asyncio.run(run())
            except Exception as error:
                started.set_exception(error)

        self.thread = threading.Thread(target=run_or_tell, daemon=True)
        self.thread.start()
        self.url = f"http://127.0.0.1:{started.result(120)}"
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=False)

    def kill(self):
        """As a kill would, it saves no checkpoint."""
        self.http.close()
        self.server.should_exit = True
        self.thread.join()


def command(folder, *arguments, fails=False):
    """What the command prints in this folder, or else the sentence with which it fails."""
    with contextlib.chdir(folder):
        done = CliRunner().invoke(app, list(map(str, arguments)))
    set_usual_language("en")
    if done.exception and not (fails and isinstance(done.exception, SublanceError)):
        raise done.exception
    assert bool(done.exit_code) == fails, done.output
    return str(done.exception) if fails else done.stdout
