"""Two threads that first import scikit-learn or SciPy at once can get a half-made module."""

import ast
import subprocess
import sys
from pathlib import Path

import gridcomb

ROOT = Path(gridcomb.__file__).parent
FITS_AT_ONCE = """
import sys, threading, time
from concurrent.futures import ThreadPoolExecutor
from gridcomb.classifiers.adapter import adapter_options
from gridcomb.classifiers.quiet import quiet_fit

assert "sklearn" not in sys.modules
begun = threading.Event()

class Pause:
    def find_spec(self, name, *_):
        if name == "sklearn._config":  # the package has begun, and its `base` has not
            begun.set()
            time.sleep(0.3)

def enter():
    with quiet_fit():
        pass

def adapt():
    assert begun.wait(60)
    adapter_options("sklearn.naive_bayes.GaussianNB", {})

sys.meta_path.insert(0, Pause())
with ThreadPoolExecutor(2) as pool:
    for future in [pool.submit(enter), pool.submit(adapt)]:
        future.result()
"""


def test_threads_may_be_the_first_to_need_scikit_learn():
    subprocess.run([sys.executable, "-c", FITS_AT_ONCE], check=True)


def test_code_that_threads_run_takes_the_lock_for_late_imports():
    folders = "classifiers", "combiners", "features", "metrics", "models"
    unguarded = []
    for path in [ROOT / "blas.py", *(p for name in folders for p in (ROOT / name).rglob("*.py"))]:
        for parent in ast.walk(ast.parse(path.read_text("utf-8"))):
            if not isinstance(parent, ast.Module) and isinstance(getattr(parent, "body", 0), list):
                late = [ast.unparse(one).split()[1] for one in parent.body if is_import(one)]
                opening = ast.unparse(parent).partition("\n")[0] if late else ""
                if opening not in ("with import_lock:", "if TYPE_CHECKING:"):
                    unguarded += [(path, n) for n in late if n.startswith(("sklearn", "scipy"))]
    assert not unguarded


def is_import(node):
    return isinstance(node, ast.Import | ast.ImportFrom)
