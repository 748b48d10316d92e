"""A real `strongvar serve` on loopback, and a client for it."""

import io
import os
import subprocess
import sys
import time
from pathlib import Path

import httpx
import numpy as np
import pandas as pd

SERVE = [sys.executable, "-m", "strongvar", "serve"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "STRONGVAR_TOKEN"}


class Server(httpx.Client):
    def __init__(self, store, *flags, token=None):
        self.store = Path(store)
        environment = ENVIRONMENT | ({"STRONGVAR_TOKEN": token} if token else {})
        command = [*SERVE, "--port", "0", "--store", str(store), *flags]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
        announcement = self.process.stdout.readline()
        assert " at http://127.0.0.1:" in announcement
        self.url = announcement.split()[-1]
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=self.url, headers=headers, timeout=600, trust_env=False)

    def __exit__(self, *_):
        self.close()
        self.process.terminate()
        self.process.wait(60)
        self.process.stdout.close()

    def ok(self, method, path, **arguments):
        response = self.request(method, path, **arguments)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def upload(self, frame, name="loans.csv"):
        return self.ok("POST", "/datasets", files={"file": (name, as_csv(frame))})

    def start(self, dataset, kind="fit", target="bad", **settings):
        form = {"dataset": dataset["id"], "kind": kind, "target": target, "settings": settings}
        return self.ok("POST", "/jobs", json=form)

    def ended(self, job):
        return self.ok("GET", f"/jobs/{job['id']}?wait=590")

    def result(self, job):
        job = self.ended(job)
        assert job["state"] == "done", job
        return job["result"]

    def fit(self, dataset, kind="fit", **settings):
        """The new model's path."""
        return f"/models/{self.result(self.start(dataset, kind, **settings))['model']}"

    def state(self, job):
        return self.ok("GET", f"/jobs/{job['id']}")["state"]

    def workers(self):
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(pid) for listed in lists for pid in listed.read_text().split()]


def refusal(response, status):
    assert response.status_code == status, response.text
    return response.json()["detail"]


def refused_start(*flags):
    ended = subprocess.run(
        [*SERVE, "--port", "0", *flags], capture_output=True, text=True, env=ENVIRONMENT, timeout=300
    )
    assert ended.returncode == 1 and ended.stderr.count("\n") == 1, ended.stderr
    return ended.stderr


def until(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def loans(rows=1200, seed=0):
    """Debt against income and the region decide; `noise` does not."""
    random = np.random.default_rng(seed)
    income, debt = random.lognormal(8, 0.5, rows).round(2), random.lognormal(7, 0.6, rows).round(2)
    region = random.choice(["north", "south", "west"], rows)
    margin = 2.5 * (np.log(debt / income) + 1) + 1.5 * (region == "south") - 1.2
    bad = np.where(random.random(rows) < 1 / (1 + np.exp(-margin)), "yes", "no")
    columns = {"income": income, "debt": debt, "region": region, "noise": random.normal(size=rows).round(3)}
    return pd.DataFrame({"loan_id": np.arange(rows) + 10_000 * seed, **columns, "bad": bad})


def records(frame):
    return frame.to_dict("records")


def as_csv(frame, **options):
    return frame.to_csv(index=False, **options).encode()


def as_parquet(frame):
    frame.to_parquet(file := io.BytesIO())
    return file.getvalue()
