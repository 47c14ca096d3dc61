"""The CPU time of whole `build` commands, and what a second job saves.

python benchmarks/build_times.py DATA_FOLDER [CASE ...]

CPU time is user and system time together, and includes the compiler and any other child process.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from datasets import print_header, print_row

ROOT = Path(__file__).resolve().parents[1]
# Each case has a file and its options. The first three are the README's commands.
CASES = {
    "penguins": ("examples/penguins.csv", "--label species"),
    "recordings": (
        "examples/stream/exercises.csv",
        "--label exercise --window 128 --hop 64 --recording take --group person --budget 4KB",
    ),
    "loans": (
        "examples/loans.csv",
        "--label outcome --time applied --positive default --recall 0.7 --proba"
        " --dialect postgres --table loans --monitor",
    ),
    "iris": ("examples/iris.csv", "--label species --method all-at-once -C 1"),
    "letter": ("letter-train.csv.gz", "--label label --budget 2KB"),
}


class Timed(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    model_file: bytes


def run_python(*arguments):
    """Run Python on this checkout's package, and return what it prints."""
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed_build(arguments, jobs=1):
    with tempfile.TemporaryDirectory() as out:
        cpu_before = children_cpu_seconds()
        start = time.perf_counter()
        run_python("-m", "pwl_export", "build", *arguments, "--jobs", str(jobs), "--out", out)
        wall_seconds = time.perf_counter() - start
        return Timed(children_cpu_seconds() - cpu_before, wall_seconds, Path(out, "model.json").read_bytes())


def arguments_of(case, data_folder):
    file, options = CASES[case]
    folder = ROOT if file.startswith("examples/") else data_folder
    return [str(folder / file), *options.split()]


def compare_jobs(arguments, on_one):
    on_two = timed_build(arguments, jobs=2)
    ratio = on_one.wall_seconds / on_two.wall_seconds
    is_same = on_one.model_file == on_two.model_file
    print_header("case", "wall seconds on one job", "on two jobs", "times less", "same model file")
    print_row(
        "letter", f"{on_one.wall_seconds:.1f}", f"{on_two.wall_seconds:.1f}", f"{ratio:.2f}", "yes" if is_same else "no"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds letter-train.csv.gz")
    parser.add_argument("cases", nargs="*", help=f"some of {', '.join(CASES)}; the default is all")
    given = parser.parse_args()
    if unknown := [case for case in given.cases if case not in CASES]:
        parser.error(f"there is no case {', '.join(unknown)}")
    data_folder = given.data.resolve()

    run_python("-m", "compileall", "-q", "pwl_export")  # an installed package has its bytecode already
    print_header("case", "CPU seconds")
    here = {}
    for case in given.cases or CASES:
        here[case] = timed_build(arguments_of(case, data_folder))
        print_row(case, f"{here[case].cpu_seconds:.1f}")
    if "letter" in here:
        print()
        compare_jobs(arguments_of("letter", data_folder), here["letter"])


if __name__ == "__main__":
    main()
