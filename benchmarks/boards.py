"""The cost of a prediction on emulated microcontrollers and on this machine, beside emlearn and m2cgen.

python benchmarks/boards.py DATA_FOLDER
"""

import ctypes
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import peers
from borrowed import linked_bytes
from datasets import print_header, print_row, read_set
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC
from timing import best_seconds

from pwl_export import PrototypeClassifier, to_c, verify_exports
from pwl_export.verify.boards import unicorn_cpu
from pwl_export.verify.entries import Entry

BOARDS = ("cortex-m0", "cortex-m4", "rv32", "avr")
HOST_FLAGS = (("-O2",), ("-O3", "-march=native"))


def ours_on_boards(model, X, optimize):
    report = verify_exports(model, X[:500], on=BOARDS, optimize=optimize)
    assert report.passed, report
    costs = [result.costs for result in report.results]
    return [*(one.get("mean_instructions") or one["mean_cycles"] for one in costs), costs[1]["flash_bytes"]]


def peer_on_arm(peer, board, shape, expected):
    """Mean instructions. Debian's RV32 compiler has no libm for the MLP, so the peers run on Arm alone."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "exported.h").write_text(peer.source[: peer.source.rindex("typedef")])
        with (folder / "exported.h").open("a") as header:
            header.write(f"#define predict(x) peer_predict(x, {len(shape.features)})\n")
        entry = Entry("predict", "float" if peer.test_rows.dtype == np.float32 else "int16_t", None, 1)
        image = unicorn_cpu.bare_image(board, folder, shape, entry, *peers.FLAGS, "-lc")
    machine, rows = unicorn_cpu.Machine(board, image), np.ascontiguousarray(peer.test_rows[:200])
    answers = np.frombuffer(machine.call(rows.tobytes(), len(rows), 1), np.int32)
    assert np.mean(answers == expected[:200]) > peer.accuracy - 0.05
    return round(np.mean(machine.count(rows)))


def on_host(source, rows, flags, folder):
    """A function that classifies the rows, for a source that defines `batch(x, rows, classes)`."""
    path = Path(tempfile.mkdtemp(dir=folder), "batch.c")
    path.write_text(source)
    subprocess.run(
        ["cc", *flags, "-w", "-shared", "-fPIC", path, *peers.FLAGS, "-o", path.with_suffix(".so")], check=True
    )
    rows, classes = np.ascontiguousarray(rows), np.zeros(len(rows), np.intc)
    batch = ctypes.CDLL(path.with_suffix(".so")).batch

    def run():
        batch(ctypes.c_void_p(rows.ctypes.data), ctypes.c_long(len(rows)), ctypes.c_void_p(classes.ctypes.data))
        return classes

    return run


def main(folder):
    X, y, X_test, y_test = data = read_set(folder, "pendigits")
    models = {bits: PrototypeClassifier(planes=40, bits=bits).fit(X, y).model_ for bits in (8, 4)}
    rivals = [peers.mlp(data, 121), peers.mlp(data, 26), peers.forest(data, 1, 256), peers.forest(data, 15, 256)]

    print_header("model", "accuracy", "Cortex-M0", "Cortex-M4F", "RV32IMAC", "ATmega328P", "M4F flash")
    for bits, model in models.items():
        for optimize in ("speed", "size"):
            costs = (f"{cost:,}" for cost in ours_on_boards(model, X_test, optimize))
            print_row(
                f"40 planes, {bits} bits, {optimize}", f"{100 * np.mean(model.predict(X_test) == y_test):.1f}", *costs
            )
    for peer in rivals:
        counts = (
            peer_on_arm(peer, board, models[8], y_test) for board in (unicorn_cpu.CORTEX_M0, unicorn_cpu.CORTEX_M4)
        )
        size = linked_bytes(peer.source, peers.FLAGS)
        print_row(
            f"{peer.tool}, {peer.setting}",
            f"{100 * peer.accuracy:.1f}",
            *(f"{n:,}" for n in counts),
            "",
            "",
            f"{size:,}",
        )

    rivals += [
        peers.m2cgen_of(SVC(), "RBF SVC", data),
        peers.m2cgen_of(RandomForestClassifier(random_state=0), "100 trees", data),
        peers.logistic(data),
    ]
    loop = "void batch(const value *x, long n, int *c) { while (n--) *c++ = entry(x), x += 16; }"
    own = to_c(models[8], optimize="speed") + "void batch(float *x, long n, int *c) { model_predict_batch(x, n, c); }"
    sources = {"40 planes, 8 bits, speed": (own, X_test.astype(np.float32))}
    sources |= {f"{peer.tool}, {peer.setting}": (peer.source + loop, peer.test_rows) for peer in rivals}
    with tempfile.TemporaryDirectory() as scratch:
        runs = [[on_host(*pair, flags, scratch) for pair in sources.values()] for flags in HOST_FLAGS]
        times = np.array([best_seconds(contestants, rounds=15) for contestants in runs]).T * 1e9 / len(X_test)
        print()
        print_header("model", "accuracy", *(f"ns a row, {' '.join(flags)}" for flags in HOST_FLAGS))
        for title, run, nanoseconds in zip(sources, runs[0], times, strict=True):
            print_row(title, f"{100 * np.mean(run() == y_test):.1f}", *(f"{one:,.0f}" for one in nanoseconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
