"""A model on the devices that --device names. Under `auto` it moves to the CPU when they fail."""

import os
import threading
from collections.abc import Callable
from typing import NamedTuple

import torch

from varitext.errors import first_line
from varitext.models.devices import CPU, give_up, pick_devices, running_on


class Place[T](NamedTuple):
    model: T
    devices: list[torch.device]
    process: int


class Placed[T]:
    """A fault is the devices' if the CPU does the same work without it."""

    def __init__(self, build: Callable[[list[torch.device]], T], device: str) -> None:
        self._build, self._device, self._moving = build, device, threading.Lock()
        devices, cause = pick_devices(device), ""
        # The earlier ones are kept after a fork, where even freeing a GPU's memory fails.
        self._places: list[Place[T]] = []
        try:
            with running_on(devices[0]):
                self._places.append(Place(build(devices), devices, os.getpid()))
        except Exception as error:
            if devices == [CPU]:
                raise
            cause = first_line(error)
        if not self._places:
            self._retreat(devices, cause, lambda model: None)

    @property
    def now(self) -> Place[T]:
        place = self._places[-1]
        if place.devices != [CPU] and place.process != os.getpid():
            self._retreat(place.devices, "a forked process cannot share its parent's GPU", lambda model: None)
        return self._places[-1]

    def use[R](self, work: Callable[[T], R]) -> R:
        place = self.now
        try:
            return work(place.model)
        except RuntimeError as error:
            if place.devices == [CPU]:
                raise
            cause = first_line(error)
        # Outside the handler, whose traceback holds the failed attempt's tensors.
        return self._retreat(place.devices, cause, work)

    def _retreat[R](self, devices: list[torch.device], cause: str, work: Callable[[T], R]) -> R:
        with self._moving:
            on_cpu = [place for place in self._places if place.devices == [CPU]]
            place = on_cpu[0] if on_cpu else Place(self._build([CPU]), [CPU], os.getpid())
            result = work(place.model)
            give_up(", ".join(map(str, devices)), cause, self._device)
            self._places = [*(one for one in self._places if one.process != place.process), place]
        return result
