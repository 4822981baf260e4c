"""The ``heurbench`` command."""

from __future__ import annotations

import argparse
import io
import os
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

from pytest_heurbench.errors import HeurbenchError

# Each is a module here with add_arguments(parser) and run(arguments) -> exit code.
_COMMANDS = {
    "init": "write a starter test, and on request a CI workflow",
    "check": "run the merge gate in rounds of seeds, stopping once it is decided",
    "compare": "judge stored results against a baseline",
    "report": "write the report and figures of stored results",
    "export": "write stored results as CSV, Parquet, Markdown, LaTeX or IOHprofiler",
    "merge": "join the results folders of shards",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. Bad input exits with 2, like a gate that cannot judge."""
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] != ["check"] and "numpy" not in sys.modules:  # check's runs would inherit it
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads cost a tenth more
    parser = argparse.ArgumentParser(
        prog="heurbench", description="Work with the results of pytest --heurbench."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in _COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose.capitalize())
        if words[:1] == [name]:  # each command pays for its own imports alone
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(command)
    arguments = parser.parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a narrow code page must not end a verdict
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(module.run(arguments))
    except (HeurbenchError, OSError) as error:
        print(f"heurbench {arguments.command}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except Exception:  # Python's own exit code, 1, would read as a regression
        traceback.print_exc()
        return 2
