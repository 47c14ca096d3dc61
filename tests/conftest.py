import importlib.util
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
import servers

# The tests run side by side, so threads within each would only contend.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")  # Spark's runs here are short
os.environ.setdefault("SCIPY_ARRAY_API", "1")  # one of scikit-learn's checks is skipped without it

ROOT = Path(__file__).parents[1]
PENGUINS = ROOT / "examples" / "penguins.csv"
LOANS = ROOT / "examples" / "loans.csv"
IRIS = ROOT / "examples" / "iris.csv"


SERVERS = {"postgres_url", "mysql_url", "mariadb_url", "trino_url", "spark"}


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run the slow tests too, and every case of the others")


def pytest_collection_modifyitems(config, items):
    """Keep the first case of each test that is quick, unless the command asks for all the tests or names some."""
    if config.getoption("--all") or config.args_source is config.ArgsSource.ARGS or config.getoption("keyword"):
        return
    firsts = {}
    for item in items:
        engine = item.callspec.params.get("engine", "sqlite") if hasattr(item, "callspec") else "sqlite"
        needs_server = SERVERS.intersection(item.fixturenames) or engine not in ("sqlite", "duckdb")
        if not (needs_server or item.get_closest_marker("slow")):
            firsts.setdefault(item.function, item)
    quick = set(firsts.values())
    config.hook.pytest_deselected(items=[item for item in items if item not in quick])
    items[:] = [item for item in items if item in quick]


def lacking(reason):
    """Skip for want of a program or package, except in CI, which installs them all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need(*programs):
    if absent := [program for program in programs if not shutil.which(program)]:
        lacking(f"{', '.join(absent)} not installed")


def library(name):
    """Import a module of a package that the extra `test` does not install."""
    package = name.partition(".")[0]
    if not importlib.util.find_spec(package):
        lacking(f"{package} is not installed")
    return importlib.import_module(name)


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs the command in an empty folder."""
    from pwl_export.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Finished(stopped.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def penguins():
    import pandas as pd

    frame = pd.read_csv(PENGUINS)
    return frame.drop(columns="species"), frame["species"]


@pytest.fixture(scope="session")
def loans():
    import pandas as pd

    frame = pd.read_csv(LOANS)
    return frame.drop(columns=["loan_id", "outcome"]), frame["outcome"]


@pytest.fixture(scope="session")
def penguin_model(penguins):
    from pwl_export import TenmotoClassifier

    return TenmotoClassifier(bits=8).fit(*penguins).model_


@pytest.fixture(scope="session")
def penguin_file(penguin_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "penguins.json"
    penguin_model.save(path)
    return path


@pytest.fixture(scope="session")
def postgres_url():
    with servers.postgres(lacking) as url:
        yield url


@pytest.fixture(scope="session")
def mysql_url():
    with servers.mysql(lacking) as url:
        yield url


@pytest.fixture(scope="session")
def mariadb_url():
    with servers.mariadb(lacking) as url:
        yield url


@pytest.fixture(scope="session")
def trino_url():
    with servers.trino(lacking) as url:
        yield url


@pytest.fixture
def engine(request, tmp_path):
    from engines import Engine

    return Engine(request.param, request, tmp_path)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pwl_export.databases.spark import local_session
    from pwl_export.errors import Unavailable

    try:
        session = local_session(tmp_path_factory.mktemp("spark"))
    except Unavailable as error:
        lacking(str(error))
    yield session
    session.stop()
