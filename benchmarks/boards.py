"""The cost of a prediction on emulated microcontrollers, beside emlearn.

python benchmarks/boards.py DATA_FOLDER
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import peers
from borrowed import linked_bytes
from datasets import print_header, print_row, read_set

from pwl_export import PrototypeClassifier, verify_exports
from pwl_export.verify.boards import unicorn_cpu
from pwl_export.verify.entries import Entry

BOARDS = ("cortex-m0", "cortex-m4", "rv32", "avr")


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
    machine, rows = unicorn_cpu.Machine(board, image), np.ascontiguousarray(peer.test_rows)
    answers = np.frombuffer(machine.call(rows, 1), np.int32)
    assert abs(np.mean(answers == expected) - (peer.voted_accuracy or peer.accuracy)) < 0.01
    return round(np.mean(machine.count(rows[:200, None])))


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


if __name__ == "__main__":
    main(*sys.argv[1:])
