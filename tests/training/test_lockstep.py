import pytest

from strongvar.training.lockstep import in_step
from tests.selection_tables import labelled, linear
from tests.source_of_shards import StatelessShards


def counting(times):
    return lambda source: sum(source.run([len])[0] for _ in range(times))


def test_jobs_share_their_passes():
    source = StatelessShards(labelled(*linear(30)))
    assert in_step(source, [counting(1), counting(3), counting(0)]) == [30, 90, 0]
    assert source.passes == 3


@pytest.mark.parametrize("failing", [lambda source: int(source), lambda source: source.run([int])])
def test_a_failure_in_a_job_or_a_pass_ends_all_jobs(failing):
    with pytest.raises(TypeError):
        in_step(StatelessShards(labelled(*linear(30))), [counting(3), failing])
