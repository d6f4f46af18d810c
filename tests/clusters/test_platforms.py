import subprocess
import sys

from gridcomb.cli.report import REPORT

LABELS = ["naïve", "猫", "α→β"]
MODULE = """
from gridcomb.jit import compiled

@compiled
def answer():
    return {}
"""


def test_commands_write_utf8_to_a_pipe_in_cp1252(bench, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    rows = [f"{k % 3 + k % 7 / 50},{k % 5 / 50},{LABELS[k % 3]}" for k in range(90)]
    (bench.folder / "données.csv").write_text("\n".join(["a,b,label", *rows]), "utf-8")
    grid = bench.grid("mean", train_sizes=[20])
    grid["data"]["views"] = dict(zip(LABELS[1:], bench.data["views"].values(), strict=True))

    def output(*arguments):
        run = bench.spawn(sys.executable, "-m", "gridcomb", *arguments, encoding="utf-8")
        printed, messages = run.communicate()
        assert run.returncode == 0, messages
        return printed

    assert "猫" in output("run", bench.toml("grid.toml", **grid), "--out", bench.out)
    assert "猫" in output("show", bench.out)
    output("train", "données.csv", "model.npz", "--classifier", "svm-rbf")
    assert output("predict", "model.npz", "données.csv").split() == LABELS * 30


def test_a_failed_write_to_the_compile_cache_fails_no_call_and_leaves_no_stale_code(
    bench, monkeypatch
):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(cache := bench.folder / "cache"))

    def answer(kilobytes="unlimited"):
        script = f'ulimit -f {kilobytes}; "$0" -B -c "import loops; print(loops.answer())"'
        output, messages = bench.spawn("bash", "-c", script, sys.executable).communicate()
        assert output, messages
        return int(output)

    (bench.folder / "loops.py").write_text(MODULE.format(1))
    assert answer() == 1 and list(cache.rglob("*.nbc"))
    (bench.folder / "loops.py").write_text(MODULE.format(22))
    assert answer(kilobytes=2) == 22  # room for the index, but not for the code
    assert answer() == 22


def test_a_report_on_a_read_only_run_names_the_option_that_helps(bench, small_disk):
    disk, _ = small_disk
    bench.out = disk / "out"
    bench.run()
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    command = sys.executable, "-m", "gridcomb", "report", bench.out
    message = bench.finish(bench.spawn(*command), 2)
    assert "Read-only file system" in message and "--out" in message and "resume" not in message
    bench.finish(bench.spawn(*command, "--out", REPORT))
    assert (bench.folder / REPORT).stat().st_size
