"""CI also runs these on conda-forge's OpenBLAS, which keeps its limit for each thread."""

import json
import os
import sys

from gridcomb.cluster.file import Local
from gridcomb.cluster.launch import Work, launched

OVERLAPPING = """
import json
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from threadpoolctl import threadpool_info
from gridcomb.blas import one_blas_thread

def threads():
    return sorted([one["user_api"], one["num_threads"]] for one in threadpool_info())

def product():
    x = np.random.default_rng(0).normal(size=(300, 3001))
    return hash((x @ x[::-1].T).tobytes())

with one_blas_thread():
    import sklearn.ensemble  # a library that comes late is limited from the next entry on
    with one_blas_thread():
        seen = {"limited": [threads()], "products": [product()]}
a, b = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
seen["free"] = [threads()]
for first, last in (a, b), (b, a):
    limits = {a: one_blas_thread(), b: one_blas_thread()}
    for pool in a, b:
        pool.submit(limits[pool].__enter__).result()
    for pool in first, last:
        seen["limited"].append(pool.submit(threads).result())
        seen["products"].append(pool.submit(product).result())
        pool.submit(limits[pool].__exit__, None, None, None).result()
    seen["free"] += [pool.submit(threads).result() for pool in (a, b)]
print(json.dumps(seen))
"""
COMMAND = """
import os, sys
from gridcomb.cli import main
try:
    main()
finally:
    print(os.environ["VECLIB_MAXIMUM_THREADS"], "numpy" in sys.modules)
"""


def test_the_limit_holds_in_every_thread_and_is_lifted_in_any_order(bench, monkeypatch):
    for library in "OMP", "OPENBLAS":
        monkeypatch.setenv(f"{library}_NUM_THREADS", "2")
    output, messages = bench.spawn(sys.executable, "-c", OVERLAPPING).communicate()
    assert output, messages
    seen = json.loads(output)
    assert {tuple(one) for each in seen["limited"] for one in each} == {("blas", 1), ("openmp", 1)}
    assert len(set(seen["products"])) == 1
    assert ["openmp", 2] in seen["free"][0] and seen["free"] == seen["free"][:1] * 5


def test_the_command_limits_accelerate_before_numpy_loads(bench):
    output = bench.spawn(sys.executable, "-c", COMMAND, "--version").communicate()[0]
    assert output.endswith("1 False\n")


def test_worker_processes_start_with_the_limits(monkeypatch):
    names = ["VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"]
    for name in names:
        monkeypatch.setenv(name, "8")
    with launched(Local(workers=1, processes=True), Work()) as workers:
        assert workers.client.gather(workers.client.map(os.getenv, names)) == ["1", "1"]
