"""The exports that were reviewed. After a deliberate change, run `python tests/golden.py` and read the diff."""

from functools import partial
from pathlib import Path

from pwl_export import load, to_c, to_sql
from pwl_export.version import VERSION

SAMPLES = Path(__file__).parent / "samples"
GOLDEN = {
    "penguins.h": to_c,
    "penguins.sql": to_sql,
    "loans.h": to_c,
    "loans.sql": partial(to_sql, proba=True, reasons=2),
    "loans.postgres.sql": partial(to_sql, dialect="postgres", proba=True),
    "quick.speed.h": partial(to_c, optimize="speed"),
    "loans.speed.h": partial(to_c, optimize="speed"),
    "stream.h": to_c,
}


def export(name):
    [sample] = SAMPLES.glob(f"v*/{name.partition('.')[0]}.model.json")
    return GOLDEN[name](load(sample)).replace(f"pwl-export {VERSION}", "pwl-export VERSION")


if __name__ == "__main__":
    for name in GOLDEN:
        (SAMPLES / "golden" / name).write_text(export(name), encoding="utf-8")
