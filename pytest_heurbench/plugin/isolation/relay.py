"""Carries an isolated child's logs, warnings, prints and exceptions to the pytest process."""

from __future__ import annotations

import io
import logging
import pickle
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import pytest

from pytest_heurbench.errors import HeurbenchError
from pytest_heurbench.plugin.running.failures import is_skip

Send: TypeAlias = Callable[..., None]
Packed: TypeAlias = tuple[str, str, Any]  # an exception's kind, its message, and the rest


def forward_output(item: pytest.Function, send: Send, prints: bool) -> None:
    """In the child: send on what pytest would collect in memory. File descriptors are shared."""
    root = logging.getLogger()
    for handler in _pytest_handlers():
        if type(handler).__name__ != "LogCaptureHandler":  # caplog goes on working
            root.removeHandler(handler)
    root.addHandler(_LogForwarder(send))
    if "recwarn" not in item.fixturenames:
        warnings.showwarning = partial(_send_warning, send)
    if prints:
        sys.stdout, sys.stderr = _Printer(send, "stdout"), _Printer(send, "stderr")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(line_buffering=True)


def prints_need_forwarding(item: pytest.Function) -> bool:
    in_memory = item.config.getoption("capture", "no") in ("sys", "tee-sys")
    return in_memory and not {"capsys", "capsysbinary", "capfd"} & set(item.fixturenames)


def replay_output(kind: str, *content: Any) -> None:
    """In the parent: emit one message of ``forward_output``."""
    if kind == "logging":
        record = logging.makeLogRecord(content[0])
        for handler in _pytest_handlers():
            if record.levelno >= handler.level:
                handler.handle(record)
    elif kind == "warning":
        text, category, filename, line = content
        category = _unpickled(category) or UserWarning
        warnings.showwarning(text, category, filename, line)
    else:
        getattr(sys, kind).write(content[0])


def packed(error: BaseException) -> Packed:
    """Return an exception in a form that crosses processes, as pytest's own cannot be pickled."""
    if is_skip(error):
        return "skip", str(error), None
    if isinstance(error, pytest.exit.Exception):
        return "exit", error.msg, error.returncode
    if isinstance(error, pytest.fail.Exception):
        kind = "xfail" if isinstance(error, pytest.xfail.Exception) else "fail"
        return kind, str(error), error.pytrace
    return "other", f"{type(error).__name__}: {error}", _pickled(error)


def unpacked(kind: str, message: str, rest: Any) -> BaseException:
    if kind == "skip":
        return pytest.skip.Exception(message, _use_item_location=True)
    if kind == "exit":
        return pytest.exit.Exception(message, rest)
    if kind == "other":
        error = _unpickled(rest)
        return error if isinstance(error, BaseException) else HeurbenchError(message)
    return (pytest.xfail if kind == "xfail" else pytest.fail).Exception(message, rest)


def _pickled(value: object) -> bytes:
    with suppress(Exception):
        return pickle.dumps(value)
    return b""


def _unpickled(content: bytes) -> Any:
    with suppress(Exception):  # say, an exception whose __init__ takes other arguments
        return pickle.loads(content)
    return None


def _pytest_handlers() -> list[logging.Handler]:
    handlers = logging.getLogger().handlers
    return [handler for handler in handlers if type(handler).__module__ == "_pytest.logging"]


def _send_warning(send: Send, message: object, category: type, *place: Any) -> None:
    send("warning", str(message), _pickled(category), *place[:2])


class _LogForwarder(logging.Handler):
    def __init__(self, send: Send) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        plain = {k: v for k, v in vars(record).items() if type(v) in (str, int, float)}
        self._send("logging", plain | {"msg": self.format(record), "exc_text": None})


class _Printer(io.TextIOWrapper):
    def __init__(self, send: Send, name: str) -> None:
        super().__init__(io.BytesIO(), encoding="utf-8")
        self._send = partial(send, name)

    def write(self, text: str) -> int:
        self._send(text)
        return len(text)
