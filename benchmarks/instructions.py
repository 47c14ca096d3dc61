"""Test accuracy against instructions on the emulated boards, beside emlearn. It prints a table and draws a plot.

python benchmarks/instructions.py DATA_FOLDER OUT_FOLDER [SET ...]

Results are kept in OUT_FOLDER, a file for each set and side, so a stopped run carries on; delete one to redo it.
"""

import json
import sys
from pathlib import Path
from typing import NamedTuple

import peers
from boards import peer_on_arm
from borrowed import linked_bytes
from datasets import print_header, print_row, read_set
from matplotlib.figure import Figure

from pwl_export import AutoClassifier, SparseTreeClassifier, flash_bytes, verify_exports
from pwl_export.verify.boards.unicorn_cpu import CORTEX_M0, CORTEX_M4

LIMITS = {
    "pendigits": ((300, "3KB"), (450, "3KB"), (680, "3KB"), (2_000, "3KB")),
    "letter": ((600, "16KB"), (1_200, "16KB"), (8_000, "16KB")),
    "usps": ((1_500, "8KB"),),
}
FORESTS, HIDDEN = ((1, 256), (1, 1_024), (5, 256), (5, 1_024), (15, 256), (15, 1_024)), (26, 121)


class Point(NamedTuple):
    tool: str
    setting: str
    accuracy: float
    m4: int  # mean instructions
    m0: int
    bytes: int


def ours(name, data):
    return [our_point(data, *limits) for limits in LIMITS.get(name, LIMITS["letter"])]


def our_point(data, instructions, budget):
    X, y, X_test, y_test = data
    fit = AutoClassifier(max_instructions=instructions, budget=budget).fit(X, y)
    report = verify_exports(fit, X_test[:200], on=["cortex-m4", "cortex-m0"])
    assert report.passed, report
    m4, m0 = (result.costs for result in report.results)
    assert m4["worst_instructions_from_integers"] <= instructions
    setting = f"{instructions:,} and {budget}: {fit.model_.method}, {fit.model_.rule.size}"
    means = (costs["mean_instructions_from_integers"] for costs in (m4, m0))
    return Point("pwl-export", setting, fit.score(X_test, y_test), *means, flash_bytes(fit))


def theirs(_, data):
    shape = SparseTreeClassifier(planes=1).fit(*data[:2]).model_  # the harness takes the number of columns from it
    doubled = (2 * data[0], data[1], 2 * data[2], data[3])  # emlearn cuts a threshold of 7.5 to 7, which harms it
    truth = sorted(set(data[1])).index
    for peer in [*(peers.forest(doubled, *size) for size in FORESTS), *(peers.mlp(data, width) for width in HIDDEN)]:
        counts = (peer_on_arm(peer, board, shape, list(map(truth, data[3]))) for board in (CORTEX_M4, CORTEX_M0))
        accuracy = peer.voted_accuracy or peer.accuracy
        yield Point(peer.tool, peer.setting, accuracy, *counts, linked_bytes(peer.source, peers.FLAGS))


def draw(results, path):
    figure = Figure(figsize=(4.5 * len(results), 3.6), layout="constrained")
    for axes, (name, points) in zip(figure.subplots(1, len(results), squeeze=False)[0], results.items(), strict=True):
        for tool in dict.fromkeys(one.tool for one in points):
            own = sorted((one.m4, 100 * one.accuracy) for one in points if one.tool == tool)
            best = [(cost, score) for cost, score in own if score >= max(s for c, s in own if c <= cost)]
            axes.plot(*zip(*best, strict=True), "o-" if tool == "pwl-export" else ".-", label=tool)
        axes.set(title=name, xscale="log")
        axes.grid(alpha=0.3)
    figure.supxlabel("mean Cortex-M4F instructions for a prediction")
    figure.supylabel("test accuracy, %")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=100)


def main(folder, out, *names):
    Path(out).mkdir(exist_ok=True)
    results = {}
    print_header("set", "model", "accuracy", "Cortex-M4F", "Cortex-M0", "bytes")
    for name in names or LIMITS:
        results[name] = []
        for side in (ours, theirs):
            path = Path(out, f"{name}-{side.__name__}.json")
            if not path.exists():
                path.write_text(json.dumps(list(side(name, read_set(folder, name)))))
            results[name] += map(Point._make, json.loads(path.read_text()))
        for tool, setting, accuracy, *costs in results[name]:
            print_row(name, f"{tool}, {setting}", f"{100 * accuracy:.1f}", *(f"{cost:,}" for cost in costs))
    draw(results, Path(out) / "accuracy-per-instruction.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
