"""The parts of a running service, which every route reaches through its request."""

import asyncio
from dataclasses import dataclass, field
from typing import Annotated, Any
from weakref import WeakValueDictionary

from fastapi import Depends, Request

from strongvar.service.config import Config
from strongvar.service.feeds import Feeds
from strongvar.service.runner import Runner
from strongvar.service.scoring import Scorers
from strongvar.service.store import Store
from strongvar.service.workers import Chores


@dataclass(frozen=True)
class Service:
    config: Config
    store: Store
    runner: Runner
    chores: Chores
    scorers: Scorers
    feeds: Feeds
    defaults: dict[str, dict[str, Any]] = field(default_factory=dict)
    _locks: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    def editing(self, id: str) -> asyncio.Lock:
        """Held through a change to one dataset or live model, which may wait for a worker before it writes."""
        return self._locks.setdefault(id, asyncio.Lock())


async def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Current = Annotated[Service, Depends(service_of)]
