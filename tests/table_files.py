"""Writing a small table, and reading it as training does."""

from pwl_export.data import ReadOptions, Selection, read_training


def read(content, tmp_path, label="species", name="data.csv", options=None, **selection):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_training(tmp_path / name, Selection(label, **selection), ReadOptions(**options or {}))


def contents(table):
    return {name: repr(table.features[name].tolist()) for name in table.features.columns}, table.labels.tolist()


def table_of(**columns):
    rows = zip(*columns.values(), strict=True)
    lines = (",".join(map(str, [*row, at * 7 % 11, at % 2])) for at, row in enumerate(rows))
    return "\n".join([",".join([*columns, "x", "species"]), *lines])
