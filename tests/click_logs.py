"""A small generated log: one planted cross, an effect for each of many users, and noise."""

import numpy as np
import pyarrow as pa


def click_log(rows, seed=0, rate=-1.0):
    world, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    site, device, user = rng.integers(6, size=rows), rng.integers(4, size=rows), rng.integers(600, size=rows)
    price = rng.lognormal(size=rows).round(2)
    margin = rate + 1.2 * ((site + device) % 2 - 0.5) + world.normal(0, 0.7, 600)[user] - 0.5 * np.log(price + 0.1)
    return pa.table(
        {
            "site": np.char.add("s", site.astype(str)),
            "device": np.char.add("d", device.astype(str)),
            "user": np.char.add("u", user.astype(str)),
            "price": price,
            "noise": rng.normal(size=rows),
            "click": (rng.random(rows) < 1 / (1 + np.exp(-margin))).astype(np.int64),
        }
    )


def split(table, target="click"):
    return table.drop_columns([target]), table[target].to_numpy()
