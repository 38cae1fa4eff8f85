"""--push, against a stand-in that decodes and checks every request."""

import base64
import socket
import time
from collections import Counter

import pytest

from support.agents import Agent
from support.product import bpfflame
from support.pyroscope import HANG, Pyroscope, make_certificate
from support.stored import counts_by_stack, file_name, total, write_profile
from support.workloads import build

PUSHED = "push_profiles_total:pushed"


@pytest.fixture
def server():
    with Pyroscope() as running:
        yield running


@pytest.fixture
def start(live, processes, tmp_path):
    """Starts an agent that pushes the profiles of one busy process."""
    spin = processes.start(build("spin.c"), 60000)
    return lambda url, *args, **options: Agent(
        processes, tmp_path, "-p", spin.pid, "--push", url, *args, **options)


def assert_all_arrived(agent, server):
    stored = counts_by_stack(agent.profiles())
    assert stored
    assert counts_by_stack(server.profiles()) == {
        ("spin", *frames): count for frames, count in stored.items()}


def leave_unsent(store, samples, age=60):
    """A file that an earlier agent did not get to."""
    start = int(time.time()) - age
    write_profile(store, start, samples)
    (store / "bpfflame-pushed").write_text(file_name(0) + "\n")


def test_every_sample_arrives_with_its_labels_and_tenant(start, server):
    agent = start(server.url + "/", "--push-tenant", "team-a", "--label", 'zone=a "b" \\ é',
                  "--label", "host=node-1", "--label", "service_name=shop")
    agent.wait_for_samples(20)
    agent.stop()
    assert_all_arrived(agent, server)
    assert total(server.profiles(), 1) == total(agent.profiles(), 1)
    for labels, profile in server.received:
        assert labels.items() >= {"__name__": "process_cpu", "service_name": "shop",
                                  "host": "node-1", "zone": 'a "b" \\ é'}.items()
        assert "pid" not in labels
        assert profile.types[1] == profile.period_type == ("cpu", "nanoseconds")
    assert {request.headers["X-Scope-OrgID"] for request in server.requests} == {"team-a"}
    assert not any("Authorization" in request.headers for request in server.requests)


def test_a_token_file_is_read_again_when_it_changes(start, server, tmp_path):
    token = tmp_path / "token"
    token.write_text("first-secret\n")
    agent = start(server.url, "--push-token-file", token, "-v")
    agent.wait_for(lambda: server.requests)
    (tmp_path / "new").write_text("second-secret")
    (tmp_path / "new").rename(token)
    agent.wait_for(lambda: server.requests[-1].headers["Authorization"] == "Bearer second-secret")
    assert server.requests[0].headers["Authorization"] == "Bearer first-secret"
    assert "-secret" not in agent.log


@pytest.mark.parametrize("variable, args, header", [
    ("BPFFLAME_PUSH_TOKEN", [], "Bearer p:w"),
    ("BPFFLAME_PUSH_PASSWORD", ["--push-user", "12"],
     "Basic " + base64.b64encode(b"12:p:w").decode()),
])
def test_a_secret_may_come_from_the_environment(start, server, variable, args, header):
    start(server.url, *args, env={variable: "p:w"}).wait_for(lambda: server.requests)
    assert server.requests[0].headers["Authorization"] == header


def test_429_and_5xx_are_sent_again_after_growing_pauses(start, server):
    server.script = [429, 500, 503]
    agent = start(server.url)
    agent.wait_for(lambda: server.received)
    agent.stop()
    first = server.requests[:4]
    assert len({request.body for request in first}) == 1
    pauses = [after.time - before.time for before, after in zip(first, first[1:])]
    assert all(pause >= least for pause, least in zip(pauses, [0.37, 0.75, 1.5]))
    assert agent.metrics()["push_failures_total"] == 3
    assert agent.log.count("will try again") == 1
    assert_all_arrived(agent, server)


def test_retry_after_is_honoured(start, server):
    server.script, server.extra_headers = [429], {"Retry-After": 2}
    start(server.url).wait_for(lambda: server.received)
    assert server.requests[1].time - server.requests[0].time >= 2


def test_other_answers_are_not_retried_or_followed(start, server):
    server.script, server.extra_headers = [400, 401, 413, 307], {"Location": "/elsewhere"}
    agent = start(server.url)
    agent.wait_for(lambda: server.received)
    agent.stop()
    assert set(Counter(request.body for request in server.requests).values()) == {1}
    assert agent.metrics()["push_profiles_total:refused"] == 4
    assert 'refused a profile: HTTP 400 {"message":"no ?[31m"}' in agent.log


def test_a_request_that_times_out_is_sent_again(start, server):
    server.script = [HANG]
    agent = start(server.url, "--push-timeout", "1s")
    agent.wait_for(lambda: server.received)
    assert server.requests[0].body == server.requests[1].body
    assert "timed out" in agent.log


def test_a_hung_server_stalls_neither_sampling_nor_the_exit(start, server):
    server.status = HANG
    agent = start(server.url, "--push-timeout", "1h")
    agent.wait_for(lambda: server.requests)
    agent.wait_for_files(4)
    agent.wait_for_samples(20)
    agent.stop()
    assert len(server.requests) == 1
    assert "left for the next run to push" in agent.log


def test_what_a_dead_server_missed_is_sent_by_the_next_agent_once(start, server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        agent = start(f"http://127.0.0.1:{closed.getsockname()[1]}")
        agent.wait_for_metric("push_failures_total", 1)
        agent.wait_for_files(3)
        agent.process.kill()
        agent.process.wait()
    for _ in range(2):
        agent = start(server.url)
        agent.wait_for_files(1)
        agent.wait_for(lambda: agent.metrics()["push_waiting_profiles"] <= 1)
        agent.stop()
    assert_all_arrived(agent, server)
    assert len(server.received) == len(server.profiles())


def test_a_profile_over_the_limits_is_split_and_stays_whole(start, server, tmp_path):
    many = [(f"main;f{i // 200};g{i % 200}", 1, {"container": "many"}) for i in range(33000)]
    long = [(f"main;{'x' * 3000}{i}", 1, {"unit": "long.service"}) for i in range(1500)]
    leave_unsent(tmp_path / "store", many + long + [("idle", 7, {"comm": "kworker/0:1"})])
    start(server.url).wait_for_metric(PUSHED, 1)
    counts = Counter()
    for labels, profile in server.received:
        counts[labels["service_name"]] += total([profile])
    assert (counts["many"], counts["long.service"], counts["kworker"]) == (33000, 1500, 7)
    assert total(server.profiles(), frame="f0") == 200
    assert len(server.received) == len(server.profiles())


def test_old_and_damaged_files_are_passed_over(start, server, tmp_path):
    leave_unsent(tmp_path / "store", [("ancient", 1, {})], age=7200)
    (tmp_path / "store" / file_name(int(time.time()) - 60)).write_bytes(b"\x1f\x8bdamaged")
    agent = start(server.url)
    agent.wait_for(lambda: server.received)
    assert not total(server.profiles(), frame="ancient")
    assert "it is damaged" in agent.log


def test_a_store_that_was_never_pushed_keeps_its_past(start, server, tmp_path):
    write_profile(tmp_path / "store", int(time.time()) - 60, [("private", 1, {})])
    start(server.url).wait_for(lambda: server.received)
    assert not total(server.profiles(), frame="private")


def test_another_event_is_pushed_under_a_valid_name(live, processes, tmp_path, server):
    busy = processes.start("sh", "-c", "while :; do sleep 0.01; done")
    Agent(processes, tmp_path, "-p", busy.pid, "-e", "context-switches", "--push",
          server.url).wait_for(lambda: server.requests)
    assert server.received[0].labels["__name__"] == "context_switches"


@pytest.mark.parametrize("subject, trusted, accepted", [
    ("IP:127.0.0.1", True, True), ("IP:127.0.0.1", False, False), ("DNS:other.test", True, False),
])
def test_tls_needs_a_trusted_certificate_for_that_host(start, tmp_path, subject, trusted, accepted):
    certificate = make_certificate(tmp_path, subject)
    with Pyroscope(certificate) as server:
        agent = start(server.url, *(["--push-ca-file", certificate] if trusted else []))
        agent.wait_for(lambda: server.requests or "certificate" in agent.log)
        agent.stop()
    assert bool(server.requests) == accepted


def test_a_missing_secret_stops_the_agent_at_its_start(live, server, tmp_path):
    result = bpfflame("agent", "--dir", tmp_path, "--push", server.url, "--push-token-file",
                      tmp_path / "none", code=1)
    assert f"cannot read {tmp_path}/none" in result.stderr
