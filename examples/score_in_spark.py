"""Score the penguins in Spark SQL, on this machine.

python examples/score_in_spark.py out/model.json
"""

import sys
from pathlib import Path

from pyspark.sql import SparkSession

import pwl_export

model = pwl_export.load(sys.argv[1])

local = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}
spark = SparkSession.builder.master("local[1]").config(map=local).getOrCreate()
penguins = spark.read.csv(str(Path(__file__).with_name("penguins.csv")), header=True, inferSchema=True, nullValue="NA")
penguins.createOrReplaceTempView("penguins")

scored = spark.sql(pwl_export.to_sql(model, "spark", table="penguins"))
for row in scored.groupBy("species").agg({"*": "count"}).collect():
    right = scored.where((scored.species == row[0]) & (scored.prediction == row[0])).count()
    print(f"{row[0]} {row[1]} rows, {right} right")
spark.stop()
