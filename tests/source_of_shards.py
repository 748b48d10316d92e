"""A source like a cluster's: it keeps nothing between passes, and all that it gets and gives is pickled."""

import pickle
from functools import reduce

import numpy as np

from strongvar.training.passes import add


class StatelessShards:
    def __init__(self, rows, shards=3):
        self.shards = [pickle.dumps(rows.take(part)) for part in np.array_split(np.arange(len(rows)), shards)]
        self.passes = 0

    def run(self, requests):
        self.passes += 1
        sent = pickle.dumps(list(requests))
        return reduce(add, (pickle.loads(self._answer(sent, shard)) for shard in self.shards))

    @staticmethod
    def _answer(requests, shard):
        rows = pickle.loads(shard)
        return pickle.dumps([request(rows) for request in pickle.loads(requests)])
