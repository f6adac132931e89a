"""Runs a policy written in Python, and speaks docs/reference/protocol.md for it.

It knows no decider: the first line names the function, the objects and their fields.
"""

from __future__ import annotations

import importlib.util
import json
import math
import os
import random
import sys
import traceback
import types
from collections.abc import Callable
from typing import Any, NoReturn

PROTOCOL = 1

# The protocol keeps the two pipes to itself, so that nothing the policy or a C library prints can reach them.
incoming = os.fdopen(os.dup(0), "rb")
outgoing = os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)

kinds: dict[str, type[Object]] = {}
objects: dict[int, Object] = {}
# What each method gave for all objects, by argument, since the last change.
answers: list[dict[Any, Any]] = []


class PolicyError(Exception):
    """Tonnage refused what the policy asked."""


class Object:
    """A host, a VM or the like. Its fields are a copy that tonnage keeps up to date."""

    _kind: str
    _ref: int
    _index: int

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"the fields of a {self._kind} cannot be set; keep your own values in a dict, by id")

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError(f"a {self._kind} cannot be copied or pickled; copy the fields that you need, or try a move and undo() it")

    def __hash__(self) -> int:
        return self._ref

    def __repr__(self) -> str:
        return f"{self._kind}({vars(self)['id']!r})" if "id" in vars(self) else self._kind


class Gone(Object):
    """What an object becomes when tonnage no longer shows it."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"this {self._kind} is from an earlier call; remember its id instead")


class Unread:
    """A field that is not sent until the policy first reads it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: Object | None, owner: type[Object]) -> Any:
        if instance is None:
            return self
        ask("watch", owner._kind, self.name)
        value = vars(instance)[self.name]
        if isinstance(value, (list, dict)):
            # A policy may sort or empty what it reads.
            setattr(owner, self.name, property(lambda o: vars(o)[self.name].copy()))
        else:
            delattr(owner, self.name)
        return getattr(instance, self.name)


def method(name: str) -> Callable[[Object, Any], Any]:
    """One question answers for every object of the kind."""
    known: dict[Any, Any] = {}
    answers.append(known)
    last: list[Any] = [None, None]

    def call(self: Object, argument: Any) -> Any:
        if argument is not last[0] or not known:
            if argument not in known:
                values = ask(name, argument)
                known[argument] = [decode(value) for value in values] if dict in map(type, values) else values
            last[:] = argument, known[argument]
        return last[1][self._index]

    return call


def function(name: str) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        return ask(name, *args)

    call.__name__ = call.__qualname__ = name
    return call


def setting(name: str, default: Any) -> Any:
    value = ask("setting", name, default)
    return float(value) if isinstance(default, float) else value


def encode(value: Any) -> Any:
    if isinstance(value, Object):
        return {"ref": value._ref}
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    return {"other": type(value).__name__}


def decode(value: Any) -> Any:
    if type(value) is not dict:
        return value
    if "ref" in value:
        return objects[value["ref"]]
    if "refs" in value:
        return [objects[ref] for ref in value["refs"]]
    if "number" in value:
        return float(value["number"])
    return value["map"]


encoder = json.JSONEncoder(default=encode, allow_nan=False)


def send(message: dict[str, Any]) -> None:
    outgoing.write(encoder.encode(message).encode() + b"\n")
    outgoing.flush()


def receive() -> dict[str, Any] | None:
    line = incoming.readline()
    if not line:
        return None
    message: dict[str, Any] = json.loads(line)
    if "call" in message or message.get("stale"):
        for known in answers:
            known.clear()
    for change in message.get("changes", ()):
        update(change)
    return message


def update(change: dict[str, Any]) -> None:
    if "field" in change:
        field = change["field"]
        for ref, value in zip(change["refs"], change["values"]):
            fields = vars(objects[ref])
            if type(value) is dict and "drop" in value:
                del fields[field][: value["drop"]]
                fields[field] += value["add"]
            else:
                fields[field] = decode(value)
        return
    kind = kinds[change["kind"]]
    for ref in change["gone"]:
        gone = objects.pop(ref)
        vars(gone).clear()
        vars(gone).update(_ref=ref, _kind=kind._kind)
        object.__setattr__(gone, "__class__", Gone)
    for index, ref in enumerate(change["all"]):
        if ref not in objects:
            objects[ref] = kind()
        vars(objects[ref]).update(_ref=ref, _index=index)


def ask(name: str, *args: Any) -> Any:
    send({"ask": name, "args": args})
    reply = receive()
    if reply is None:
        raise SystemExit
    if "error" in reply:
        raise PolicyError(reply["error"])
    return decode(reply["value"])


def offer(hello: dict[str, Any]) -> dict[str, Any]:
    """Makes the module tonnage.policy, and returns the names that a policy has without importing them."""
    names: dict[str, Any] = {name: function(name) for name in hello["functions"]}
    names.update(setting=setting, math=math)
    module = sys.modules["tonnage.policy"] = types.ModuleType("tonnage.policy")
    vars(module).update(names, PolicyError=PolicyError)
    vars(module).update(dict.fromkeys(("Host", "VM", "Job", "Request", "Cluster"), Object))
    # One file may hold policies for several deciders, and import the functions of each.
    for name in ("move", "undo", "keep_on", "now", "wait_until", "start_on", "random"):
        vars(module).setdefault(name, function(name))
    for kind, members in hello.get("kinds", {}).items():
        body: dict[str, Any] = {name: Unread(name) for name in members["fields"]}
        body.update({name: method(f"{kind}.{name}") for name in members["methods"]}, _kind=kind)
        kinds[kind] = type(kind, (Object,), body)
    if importlib.util.find_spec("tonnage") is None:
        sys.modules["tonnage"] = types.ModuleType("tonnage")
        vars(sys.modules["tonnage"]).update(policy=module, __path__=[])
    return names


def load(path: str, hello: dict[str, Any]) -> Any:
    sys.argv = [path]
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    random.seed(hello["seed"])
    module = sys.modules["__policy__"] = types.ModuleType("__policy__")
    vars(module).update(offer(hello), __file__=path)
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    name = hello["function"]
    exec(code, vars(module))  # noqa: S102
    if not callable(vars(module).get(name)):
        parameters = ", ".join(hello["parameters"] or [])
        raise PolicyError(f"it has no function {name}; this kind of policy needs def {name}({parameters})")
    return vars(module)[name]


def with_arrays(policy: Callable[..., Any], dtypes: list[str]) -> Callable[..., Any]:
    import numpy

    return lambda *args: policy(*map(numpy.asarray, args, dtypes))


def report(path: str, error: BaseException) -> None:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != "<tonnage>"]
    lines = [frame.lineno for frame in frames if frame.filename == path]
    text = str(error) if isinstance(error, PolicyError) else f"{type(error).__name__}: {error}".rstrip(": ")
    trace = "Traceback (most recent call last):\n" + "".join(traceback.format_list(frames[-30:])) if frames else ""
    if isinstance(error, SyntaxError) and error.filename == path:
        lines, text = [error.lineno], f"{type(error).__name__}: {error.msg}"
    send({"error": text[:10_000], "line": lines[-1] if lines else 0, "traceback": trace[-50_000:]})


def main(path: str) -> None:
    hello = receive()
    if hello is None:
        return
    try:
        policy = load(path, hello)
        code = getattr(policy, "__code__", None)
        if "arrays" in hello:
            policy = with_arrays(policy, hello["arrays"])
        send({"ready": PROTOCOL, "line": code.co_firstlineno if code and code.co_filename == path else 0})
        while call := receive():
            args = [decode(arg) for arg in call["args"]] if kinds else call["args"]
            send({"return": policy(*args)})
    except BaseException as error:  # noqa: BLE001 - sys.exit and an interruption need a traceback too
        report(path, error)


main(sys.argv[1])
