"""How each database spells the portable primitives."""

from strongvar.export.dialects.base import Dialect
from strongvar.export.dialects.engines import DuckDB, PostgreSQL, Spark, SQLite
from strongvar.export.dialects.standard import Standard
from strongvar.export.dialects.warehouses import BigQuery, MySQL, Oracle, Snowflake, SQLServer

__all__ = ["DIALECTS", "Dialect"]

_ALL = (DuckDB, SQLite, PostgreSQL, Spark, Standard, MySQL, SQLServer, Snowflake, BigQuery, Oracle)
DIALECTS = {dialect.name: dialect() for dialect in _ALL}
