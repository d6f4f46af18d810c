"""A rule whose faults are switched on by files. Run as a module: the command line, with it."""

import ctypes
import os
import signal
import sys
import time
from pathlib import Path

import gridcomb
from gridcomb.cli import main


def scripted(folder):
    def supports(profiles):
        switch = Path(folder, "switch")
        fault = switch.read_text() if switch.exists() else ""
        if fault == "raise":
            raise ValueError("scripted \x1b[31m fault")
        if fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "print":
            print("noise", flush=True)
            print("noise", file=sys.stderr, flush=True)
        hoard = b"x" * 10**9 if fault == "hoard" else None  # noqa: F841
        if fault in ("hold", "hoard", "spin"):
            Path(folder, f"held-{os.getpid()}").touch()
            if fault == "spin":
                ctypes.PyDLL(None).sleep(300)  # it keeps the GIL
            while switch.exists():
                time.sleep(0.02)
        return profiles.mean(axis=1)

    return gridcomb.Rule("scripted", supports, family="own", summary="", builtin=False)


if __name__ == "__main__":
    gridcomb.register_combiner("scripted", scripted(sys.argv.pop(1)).supports)
    main()
