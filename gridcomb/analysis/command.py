"""The command that writes the recommended model, or why there is none."""

import json
import os
import re
import shlex
import subprocess

import xarray as xr

from gridcomb.analysis.contest import Contender
from gridcomb.analysis.source import Run, own_outputs
from gridcomb.features.sets import IMAGES
from gridcomb.text import printable


def obstacle(run: Run, model: Contender) -> str:
    """Why no model file can hold it, if none can."""
    rule = model.cell["combiner"]
    if model.kind == "combination" and not run.index.rules[rule].builtin:
        return f"the rule “{rule}” is your own code"
    if run.stored.truth("layout") is None:
        return "this run holds only your models' outputs"
    if own_outputs(run.results):
        return "" if model.kind == "combination" else "it is your own model, which you have already"
    fits, known = run.fits_of(model.kind, model.cell), {IMAGES, *run.stored.truth("features")}
    if own := [name for fit in fits for name in run.index.inputs[fit.inputs] if name not in known]:
        return f"the feature set “{own[0]}” is your own code"
    for fit in {fit.classifier: fit for fit in fits}.values():
        built_in = fit.classifier in run.index.learners  # format 1 does not list them
        if not built_in and run.store.read(run.key(model.cell, fit), "model")[0] is None:
            return f"{fit.classifier} is a scikit-learn estimator, and model files hold no pickles"
    return ""


def export_command(at: xr.Dataset, folder: str) -> tuple[str, str]:
    """A sentence, and the command. `at` is one size of what `recommend` gives."""
    if reason := at.attrs["not_exportable"]:
        return f"It cannot be written as a model file: {reason}.", ""
    if not folder:
        return "Writing it as a model file takes the whole run, kept in a folder.", ""
    name = re.sub(r"[^\w.]+", "-", at.attrs["name"]).strip("-.") or "best"
    words = ["gridcomb", "export", f"./{folder}" if folder.startswith("-") else folder]
    words.append(f"{name}.model")
    if at.attrs["narrowed"]:
        kind, cell = at.recommended.item(), json.loads(at.attrs["cell"])
        ruled = () if kind == "combination" else ("combiner", "combiner_size")
        options = {"of": kind.replace("_", "-")} | {d: cell[d] for d in cell if d not in ruled}
        words += [f"--{dim.replace('_', '-')}={value}" for dim, value in options.items()]
    lead = "To write it all the same:" if at.guessing else "To write it as a model file:"
    return lead, " ".join(map(quoted, words))


def quoted(word: str) -> str:
    """For a shell, and with no control character that would reach the terminal."""
    if os.name == "nt":
        return printable(subprocess.list2cmdline([word]))
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"
