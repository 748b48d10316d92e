import pyarrow.parquet as pq
import pytest

from strongvar.datasets.streaming import ParquetDataset


@pytest.fixture
def streamed(tmp_path_factory, monkeypatch):
    """Writes a table as a folder of files, which is then read in shards of 3,000 rows."""
    monkeypatch.setattr("strongvar.datasets.stores._SHARD_ROWS", 3000)

    def write(table, files=2):
        folder, step = tmp_path_factory.mktemp("rows"), -(-len(table) // files) or 1
        for at in range(files):
            pq.write_table(table[at * step : (at + 1) * step], folder / f"{at}.parquet")
        return ParquetDataset(folder)

    return write
