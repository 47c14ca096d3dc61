"""The CPU time of whole `build` commands, in another checkout and in this one, and what a second job saves.

python benchmarks/build_times.py OTHER_CHECKOUT DATA_FOLDER [CASE ...]

CPU time is user and system time together, and includes the compiler and any other child process.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import cache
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
        "--label outcome --positive default --recall 0.7 --proba --dialect postgres --table loans",
    ),
    "iris": ("examples/iris.csv", "--label species --method all-at-once -C 1"),
    "letter": ("letter-train.csv.gz", "--label label --budget 2KB"),
}


class Timed(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    model_file: bytes


def run_python(checkout, *arguments):
    """Run Python on the checkout's package, and return what it prints."""
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed in {checkout}:\n{done.stdout}{done.stderr}")
    return done.stdout


@cache
def takes_jobs(checkout):
    return "--jobs" in run_python(checkout, "-m", "pwl_export", "build", "--help")


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed_build(checkout, arguments, jobs=1):
    if takes_jobs(checkout):
        arguments = [*arguments, "--jobs", str(jobs)]
    with tempfile.TemporaryDirectory() as out:
        cpu_before = children_cpu_seconds()
        start = time.perf_counter()
        run_python(checkout, "-m", "pwl_export", "build", *arguments, "--out", out)
        wall_seconds = time.perf_counter() - start
        return Timed(children_cpu_seconds() - cpu_before, wall_seconds, Path(out, "model.json").read_bytes())


def arguments_of(case, data_folder):
    file, options = CASES[case]
    folder = ROOT if file.startswith("examples/") else data_folder
    return [str(folder / file), *options.split()]


def compare_jobs(arguments, on_one):
    if not takes_jobs(ROOT):
        print("This checkout's build has no --jobs.")
        return
    on_two = timed_build(ROOT, arguments, jobs=2)
    ratio = on_one.wall_seconds / on_two.wall_seconds
    is_same = on_one.model_file == on_two.model_file
    print_header("case", "wall seconds on one job", "on two jobs", "times less", "same model file")
    print_row(
        "letter", f"{on_one.wall_seconds:.1f}", f"{on_two.wall_seconds:.1f}", f"{ratio:.2f}", "yes" if is_same else "no"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("other", type=Path, help="the folder of the checkout to compare with")
    parser.add_argument("data", type=Path, help="the folder that holds letter-train.csv.gz")
    parser.add_argument("cases", nargs="*", help=f"some of {', '.join(CASES)}; the default is all")
    given = parser.parse_args()
    if unknown := [case for case in given.cases if case not in CASES]:
        parser.error(f"there is no case {', '.join(unknown)}")
    other, data_folder = given.other.resolve(), given.data.resolve()
    if not (other / "pwl_export").is_dir():
        parser.error(f"{other} is no checkout of pwl-export")

    # An installed package has its bytecode already, so neither side should pay for compiling it.
    for checkout in (other, ROOT):
        run_python(checkout, "-m", "compileall", "-q", "pwl_export")
    print_header("case", "CPU seconds there", "CPU seconds here", "times less")
    here = {}
    for case in given.cases or CASES:
        arguments = arguments_of(case, data_folder)
        there = timed_build(other, arguments)
        here[case] = timed_build(ROOT, arguments)
        ratio = there.cpu_seconds / here[case].cpu_seconds
        print_row(case, f"{there.cpu_seconds:.1f}", f"{here[case].cpu_seconds:.1f}", f"{ratio:.2f}")
    if "letter" in here:
        print()
        compare_jobs(arguments_of("letter", data_folder), here["letter"])


if __name__ == "__main__":
    main()
