"""The agent beside OpenTelemetry's eBPF profiler, on the tests' mixed host.

They take turns in one pid namespace, at one rate, and push to one receiver on loopback.
Run as root, with nothing else running: make bench-opentelemetry OTEL_PROFILER=FILE
"""

import argparse
import gzip
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections import Counter, namedtuple
from pathlib import Path

from support.mixed_host import HOT_FUNCTIONS, mixed_host
from support.otlp import service
from support.product import BINARY
from support.push_server import PushServer
from support.workloads import Processes
from tools.bench.files import print_row
from tools.bench.profilers import cpu_seconds
from tools.bench.running_agent import MB, enter_own_namespaces, map_bytes

INTERVAL = 10
WARM_UP = 2 * INTERVAL
# The peer leaves native names to its server, so a native sample need only be whole.
SCRIPT_FUNCTIONS = {"php-fpm": "price_cart", "java": "rankOrders", "node": "renderFeed",
                    "python": "build_index", "ruby": "total_due", "perl": "parse_logs"}
BROKEN = {"[truncated]", "[lost]", "abort-marker"}
# Both sides' BPF programs run in the cpu-clock event's timer, so that is timed from outside. The
# kernel's BPF statistics would do, but they are one switch for the whole machine.
TIMER = """
tracepoint:timer:hrtimer_expire_entry /args->function == kaddr("perf_swevent_hrtimer")/ {
    @entered[cpu] = nsecs;
}
tracepoint:timer:hrtimer_expire_exit /@entered[cpu]/ {
    @total = sum(nsecs - @entered[cpu]);
    @entered[cpu] = 0;
}
"""

Turn = namedtuple("Turn", "cpu bpf start_up memory rss samples good hot")


def program_of(pid):
    """Which of the host's programs it is, or None."""
    try:
        name = Path(f"/proc/{pid}/comm").read_text()
    except OSError:
        return None
    return next((program for program in HOT_FUNCTIONS if name.startswith(program)), None)


def frames_of(tables, sample):
    """A sample's frames, each as its type and the names of its functions."""
    for index in tables.stack_table[sample.stack_index].location_indices:
        location = tables.location_table[index]
        attributes = [tables.attribute_table[each] for each in location.attribute_indices]
        yield (next((each.value.string_value for each in attributes
                     if tables.string_table[each.key_strindex] == "profile.frame.type"), "native"),
               [tables.string_table[tables.function_table[line.function_index].name_strindex]
                for line in location.lines])


def is_good(program, frames):
    """Whole, and if the program has a runtime, with a named frame of that."""
    is_whole = not any(kind in BROKEN or kind.endswith("-error") or BROKEN.intersection(names)
                       for kind, names in frames)
    return is_whole and (program not in SCRIPT_FUNCTIONS or any(
        kind not in ("native", "kernel") and any(names) for kind, names in frames))


def has_hot_function(program, frames):
    return any(SCRIPT_FUNCTIONS.get(program, "") in name for _, names in frames for name in names)


class Receiver(PushServer):
    """Keeps the requests, to decode them when nothing is being measured."""

    def take(self, path, headers, body, status):
        self.received.append(body)
        return status

    def answer_body(self, status):
        return b""

    def judge(self):
        """For each program: its samples, the good ones, and those with its hot function."""
        samples, good, hot = Counter(), Counter(), Counter()
        for body in self.received:
            request = service().ExportProfilesServiceRequest.FromString(gzip.decompress(body))
            for resource in request.resource_profiles:
                described = {pair.key: pair.value for pair in resource.resource.attributes}
                program = "process.pid" in described and program_of(
                    described["process.pid"].int_value)
                for profile in resource.scope_profiles[0].profiles:
                    in_time = request.dictionary.string_table[
                        profile.sample_type.unit_strindex] == "nanoseconds"
                    for sample in profile.samples:
                        count = len(sample.timestamps_unix_nano) or round(
                            sample.values[0] / (profile.period if in_time else 1))
                        samples[program] += count
                        frames = list(frames_of(request.dictionary, sample))
                        good[program] += count * is_good(program, frames)
                        hot[program] += count * has_hot_function(program, frames)
        return samples, good, hot


def our_command(options, folder, url):
    return [BINARY, "agent", "-q", "--dir", tempfile.mkdtemp(dir=folder), "-F", options.rate,
            "--interval", INTERVAL, "--push", url, "--push-format", "otlp"]


def peer_command(options, folder, url):
    """The Collector's distribution, which alone can keep to a pid namespace."""
    (folder / "peer.yaml").write_text(json.dumps({
        "receivers": {"profiling": {
            "samples_per_second": options.rate, "reporter_interval": f"{INTERVAL}s",
            "pid_namespace_translation": True, "send_error_frames": True,
            "no_kernel_version_check": True}},
        "exporters": {"otlp_http": {"endpoint": url}},
        "service": {
            "telemetry": {"metrics": {"level": "none"}, "logs": {"level": "error"}},
            "pipelines": {"profiles": {"receivers": ["profiling"], "exporters": ["otlp_http"]}}},
    }))
    return [options.peer, "--feature-gates=+service.profilesSupport", "--config",
            folder / "peer.yaml"]


def seconds_in_interrupts(seconds):
    """Waits that long, and gives the time that the sampling interrupts took meanwhile."""
    program = TIMER + f"interval:s:{seconds} {{ clear(@entered); exit(); }}"
    output = subprocess.check_output(["bpftrace", "-q", "-e", program], text=True)
    return int(re.search(r"@total: (\d+)", output)[1]) / 1e9


def take_turn(make_command, options, folder):
    with Receiver() as receiver, Processes() as processes:
        pid = processes.start(*make_command(options, folder, receiver.url)).pid
        time.sleep(WARM_UP + INTERVAL / 2)
        before, started = cpu_seconds(pid), time.monotonic()
        receiver.received.clear()
        bpf = seconds_in_interrupts(options.seconds)
        # bpftrace takes a while to start and to end.
        own = (cpu_seconds(pid) - before) * options.seconds / (time.monotonic() - started)
        rss = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10
        return Turn(own + bpf, bpf, before, rss + map_bytes(pid), rss, *receiver.judge())


def summarize(title, turns):
    turn = Turn(*(sum(column, Counter()) if isinstance(column[0], Counter)
                  else statistics.median(column) for column in zip(*turns)))
    print(f"  {title}: CPU {turn.cpu:.3f} s (BPF {turn.bpf:.3f} s), after {turn.start_up:.2f} s to "
          f"start and warm up; memory {turn.memory / MB:.1f} MB (RSS {turn.rss / MB:.1f} MB); "
          f"{turn.samples.total()} samples")
    return turn


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, required=True, help="otelcol-ebpf-profiler")
    parser.add_argument("--rate", type=int, default=19)
    parser.add_argument("--seconds", type=int, default=6 * INTERVAL)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    enter_own_namespaces()
    if not Path("/sys/kernel/tracing").is_mount():
        subprocess.run(["mount", "-t", "tracefs", "tracefs", "/sys/kernel/tracing"], check=True)
    length = 2 * options.runs * (WARM_UP + options.seconds + 2 * INTERVAL) + 60
    with tempfile.TemporaryDirectory() as name, Processes() as processes:
        folder = Path(name)
        with mixed_host(processes, length):
            rounds = [[take_turn(command, options, folder)
                       for command in (our_command, peer_command)] for _ in range(options.runs)]
    print(f"the mixed host, {options.seconds} s at {options.rate} Hz")
    ours, theirs = map(summarize, ("bpfflame", "OpenTelemetry"), zip(*rounds))
    print_row("CPU, over the peer's", ours.cpu / theirs.cpu, 0.33)
    print_row("memory, over the peer's", ours.memory / theirs.memory, 0.25)
    for program in HOT_FUNCTIONS:
        our_share, their_share = (round(100 * turn.good[program] / turn.samples[program], 1)
                                  for turn in (ours, theirs))
        print_row(f"{program}: percent good, of {ours.samples[program]}", our_share, their_share,
                  at_least=True)
        if program in SCRIPT_FUNCTIONS:
            print("    with its hot function:", *(
                f"{turn.hot[program] / turn.samples[program]:.1%}" for turn in (ours, theirs)))


if __name__ == "__main__":
    main()
