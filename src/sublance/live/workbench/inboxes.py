"""A sensor that is put live gets a watched folder, so that it can be fed by saving a file."""

import asyncio
from pathlib import Path

from sublance.live.links.folder import FolderLink
from sublance.live.links.table_settings import Folder
from sublance.live.service import Service

_LINK, _LOOK_SECONDS = "inbox", 0.5


async def watch_inboxes(service: Service, inboxes: Path) -> None:
    """Keep a link running for each served sensor that has a folder of its name in `inboxes`."""
    running: dict[str, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as group:
        while True:
            wanted = service.sensors.keys() & {path.name for path in inboxes.glob("*/")}
            for name in running.keys() - wanted:
                running.pop(name).cancel()
                links = service.sensors[name].links if name in service.sensors else {}
                for link in [link for link in links if link.startswith(_LINK)]:
                    del links[link]
            for name in wanted - running.keys():
                settings = Folder.model_validate({"path": inboxes / name, "sensor": name})
                running[name] = group.create_task(FolderLink(service, settings, _LINK).run())
            await asyncio.sleep(_LOOK_SECONDS)
