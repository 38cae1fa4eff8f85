"""Runs `bpfflame stat`, and waits for the moment at which it counts."""

import json
import subprocess
import time

from .product import BINARY, bpfflame


def values(report):
    """From one of --json's objects: each event's value, or None."""
    return {counter["event"]: counter["value"] for counter in report["counters"]}


def stat(*args, **options):
    return json.loads(bpfflame("stat", "--json", *args, **options).stdout)


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out: {what() if callable(what) else what}"
        time.sleep(0.02)
    return result


class Counting:
    """A `stat` in the background. It counts by the time that the constructor returns."""

    def __init__(self, processes, *args):
        self.process = processes.start(BINARY, "stat", "--json", "-I", "50ms", *args,
                                       stdout=subprocess.PIPE, text=True)
        self.reports = [json.loads(self.process.stdout.readline())]

    def totals(self, interrupt=False):
        if interrupt:
            self.process.terminate()
        self.reports += map(json.loads, self.process.stdout)
        assert self.process.wait() == 0
        each = [values(report) for report in self.reports]
        return {event: sum(one[event] for one in each) for event in each[0]}
