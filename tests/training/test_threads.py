import multiprocessing

import pytest
from joblib import cpu_count

from strongvar.training.threads import Threads


@pytest.mark.parametrize(("n_jobs", "count"), [(None, 1), (3, 3), (-1, cpu_count()), (-1000, 1)])
def test_the_number_of_threads_holds_in_a_daemon_process_too(monkeypatch, n_jobs, count):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    with Threads(n_jobs) as threads:
        assert threads.count == count
        assert threads.map(str, range(5)) == list("01234")
