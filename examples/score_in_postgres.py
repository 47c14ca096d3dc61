"""Load the penguins into PostgreSQL and score them through a view. Nothing is left behind.

python examples/score_in_postgres.py out/model.json postgresql://USER:PASSWORD@HOST/DATABASE
"""

import sys
from pathlib import Path

import psycopg

import pwl_export

model_file, url = sys.argv[1:]
model = pwl_export.load(model_file)

with psycopg.connect(url) as connection:
    connection.execute(
        """CREATE TEMPORARY TABLE penguins (
            species text, island text, bill_length_mm numeric, bill_depth_mm numeric,
            flipper_length_mm integer, body_mass_g integer, sex text, year integer)"""
    )
    with connection.cursor().copy("COPY penguins FROM STDIN (FORMAT csv, HEADER, NULL 'NA')") as copy:
        copy.write(Path(__file__).with_name("penguins.csv").read_bytes())

    connection.execute("SET jit = off")
    connection.execute(pwl_export.to_sql(model, "postgres", table="penguins", view="scored"))
    for row in connection.execute(
        "SELECT species, count(*), count(*) FILTER (WHERE prediction = species) FROM scored GROUP BY 1"
    ):
        print("{} {} rows, {} right".format(*row))
