"""A real Spark cluster on loopback: a master, and two workers whose executors are processes of their own."""

import os
import sys
from pathlib import Path

import strongvar


def start_cluster(app="strongvar"):
    import pyspark
    from pyspark.sql import SparkSession

    paths = os.pathsep.join(str(Path(file).parents[1]) for file in (strongvar.__file__, __file__, pyspark.__file__))
    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="localhost",
        SPARK_SCALA_VERSION="2.12" if pyspark.__version__ < "4" else "2.13",
        SPARK_HOME=str(Path(pyspark.__file__).parent),
        PYSPARK_PYTHON=sys.executable,
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.master.rest.enabled": "false",
        "spark.executorEnv.PYTHONPATH": paths,
        "spark.executorEnv.SPARK_LOCAL_IP": "127.0.0.1",
        "spark.executorEnv.OMP_NUM_THREADS": "1",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        # Nobody reads the plans that are written out for the web page.
        "spark.sql.ui.explainMode": "simple",
        "spark.sql.maxPlanStringLength": "100",
        # Otherwise a block of a lost worker is asked for again and again, for 15 seconds.
        "spark.shuffle.io.maxRetries": "0",
    }
    session = SparkSession.builder.master("local-cluster[2,1,2048]").appName(app).config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    return session


def on_cluster(spark, table):
    """An Arrow table as a DataFrame, by a way that every version has. Times without a zone stay so."""
    from pyspark.sql.pandas.types import from_arrow_schema

    rows = list(zip(*(column.to_pylist() for column in table.columns), strict=True))
    return spark.createDataFrame(rows, from_arrow_schema(table.schema, prefer_timestamp_ntz=True), verifySchema=False)


def as_arrow(frame):
    from strongvar.spark.columns import collected, numbered

    return collected(numbered(frame)).rename_columns(frame.columns)
