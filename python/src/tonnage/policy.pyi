"""What a policy sees and calls, for editors and type checkers.

The module itself exists only while tonnage runs the policy. Each class lists the fields of
all deciders; docs/researcher/own-policy.md says which has which, and what they mean.
"""

from typing import TypeVar

_Setting = TypeVar("_Setting", bool, int, float, str)

class PolicyError(Exception): ...

class _Sized:
    cores: float
    memory: float
    storage: float

class _Work(_Sized):
    gpu: float
    gpu_models: list[str]
    resources: dict[str, float]
    where: dict[str, str]

class _Supplied(_Sized):
    free_cores: float
    free_memory: float
    watts: float | None
    pue: float | None
    price: float | None
    carbon: float | None
    def price_at(self, time: float, /) -> float | None: ...
    def carbon_at(self, time: float, /) -> float | None: ...

class Host(_Supplied):
    id: str
    site: str
    labels: dict[str, str]
    speed: float
    idle_watts: float
    full_watts: float
    failure_rate: float
    gpus: int
    gpu_model: str
    resources: dict[str, float]
    free_gpus: list[float]
    free_resources: dict[str, float]
    on: bool
    vms: list[VM]
    capacity: float
    usage: float
    memory_usage: float
    memory_promised: float
    fullness: float
    booked: float
    delay: float
    def fits(self, work: VM | Job, /) -> bool: ...
    def usage_with(self, vm: VM, /) -> float: ...

class _Booked(_Work):
    id: str
    user: str
    labels: dict[str, str]
    now: float
    start: float
    duration: float
    weight: float

class VM(_Booked):
    name: str
    host: Host
    movable: bool
    speed: float
    demand: float
    usage: float
    history: list[float]
    memory_usage: float
    memory_history: list[float]

class Request(_Booked):
    max_delay: float

class Job(_Work):
    id: int
    user: str
    submit: float
    waited: float
    duration: float
    deadline: float | None

class Cluster(_Supplied):
    now: float
    hosts: list[Host]
    waiting: list[Job]
    running: int
    free_storage: float

def setting(name: str, default: _Setting, /) -> _Setting: ...
def random() -> float: ...
def now() -> float: ...
def move(vm: VM, host: Host, /) -> None: ...
def undo() -> None: ...
def keep_on(host: Host, /) -> None: ...
def wait_until(time: float, /) -> None: ...
def start_on(host: Host, /) -> None: ...
