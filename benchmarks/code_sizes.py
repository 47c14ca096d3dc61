"""Measure the code in C headers, and rewrite pwl_export/export/c/code_bytes.py. Run it after changing a C template.

python benchmarks/code_sizes.py [MODELS]
"""

import json
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from borrowed import ENTRY, is_degenerate, linked_bytes, trained_model, varied_model
from scipy.optimize import linprog

from pwl_export import to_c
from pwl_export.export.c import code_bytes, size
from pwl_export.export.c.layout import Layout

SAFETY = 10  # bytes above the tightest bound that covers every model measured
size.CODE_BYTES = Counter()  # a header quotes its own size, which is not known yet


def measure(seed):
    is_trained = seed % 11 < 4
    model = trained_model(seed) if is_trained else varied_model(seed)
    return None if not is_trained and is_degenerate(model) else (Layout(model), linked_bytes(to_c(model) + ENTRY))


def solve(measured):
    """The sizes of the parts that cover every image, with the least excess in the worst case and on average."""
    parts = [size.code_parts(layout) for layout, _ in measured]
    names = sorted(set().union(*parts))
    uses = np.array([[one[name] for name in names] for one in parts], dtype=float)
    code = np.array([linked - size.table_bytes(layout) for layout, linked in measured])
    allowed = np.array([max(100, linked / 10) for _, linked in measured])
    # The last unknown is the worst share of the allowed excess.
    rows = np.block([[-uses, np.zeros((len(code), 1))], [uses, -allowed[:, None]]])
    bounds = [(0 if name == "long margin" else None, None) for name in names] + [(0.95, None)]
    solved = linprog(np.r_[uses.mean(axis=0), 100], rows, np.r_[-code - SAFETY, code], bounds=bounds)
    sizes = np.ceil(solved.x[:-1] - 0.3).astype(int)
    excess = uses @ sizes - code
    print(f"{len(code)} models; excess from {excess.min():.0f} bytes, mean {excess.mean():.0f}", end=", ")
    print(f"at worst {(excess / allowed).max():.0%} of the 100 bytes or 10% allowed")
    heading = '"""Bytes of Cortex-M4F code for each part of a header. benchmarks/code_sizes.py writes this file."""'
    table = json.dumps(dict(zip(names, sizes.tolist(), strict=True)), indent=4).replace("\n}", ",\n}")
    Path(code_bytes.__file__).write_text(f"{heading}\n\nCODE_BYTES = {table}\n")


def main(count=6000):
    with ProcessPoolExecutor() as pool:  # the tests check the result on seeds below 1000
        solve(list(filter(None, pool.map(measure, range(1000, 1000 + int(count)), chunksize=20))))


if __name__ == "__main__":
    main(*sys.argv[1:])
