"""javac and a Spring Boot service, beside async-profiler in the same JVM.

`make test-runtimes-java` runs this. It prints its figures, which pytest shows with -rP.
"""

import collections
import json
import re
import subprocess
from pathlib import Path

import pytest

from support.jvms import each_java, is_whole, methods
from support.product import BINARY, BUILD, Folded, record
from tools.bench.java_service import WARM_UP_ROUNDS, running_service

pytestmark = [pytest.mark.usefixtures("live"), each_java]

BUILT = BUILD / "java_service/target"
# With only 2,000 samples a side, chance alone puts some method's two shares 3 points apart.
RATE = 1499


def peer(output, event="cpu"):
    """It would have the JVM record more about inlining, unless that is expressly left off."""
    library = BUILT / "async-profiler/linux-x64/libasyncProfiler.so"
    return (f"-agentpath:{library}=start,event={event},interval=1ms,dot,ann,collapsed,"
            f"quiet,file={output}", "-XX:+UnlockDiagnosticVMOptions", "-XX:-DebugNonSafepoints")


def totals(profile, root):
    """Each method's samples, among those below `root`. The two name hidden classes differently."""
    counts = collections.Counter()
    for frames, count in profile.stacks.items():
        names = set(methods([re.sub(r"_\[[01]\]$", "_[j]", frame) for frame in frames]))
        if root in names:
            counts.update({name: count for name in names if not re.search(r"Lambda|0x|\$\$", name)})
    return counts


def runs_java(frames):
    """Code in the code cache is either named as Java, or unknown."""
    return any(frame.endswith("_[j]") or frame == "[unknown]" for frame in frames)


def add_up(texts):
    profile = Folded("")
    for text in texts:
        for stack, count in (line.rsplit(" ", 1) for line in text.splitlines()):
            frames = tuple(stack.split(";"))
            profile.stacks[frames] = profile.stacks.get(frames, 0) + int(count)
    return profile


def compare(profile, their_stacks, root):
    ours, theirs = totals(profile, root), totals(their_stacks, root)
    gaps = {name: 100 * (ours[name] / ours[root] - theirs[name] / theirs[root])
            for counts in (ours, theirs) for name in counts if counts[name] > counts[root] / 20}
    worst = sorted(gaps.items(), key=lambda item: -abs(item[1]))[:3]
    good = profile.share(is_whole, of=runs_java)
    print(f"{good:.1f}% whole and named; {len(gaps)} hot methods in {ours[root]} and "
          f"{theirs[root]} samples; widest gaps:", [(name, round(gap, 1)) for name, gap in worst])
    assert good >= 98
    assert abs(worst[0][1]) <= 3


def test_javac_compiling_commons_math(java, tmp_path):
    sources = sorted((BUILT / "commons-math").rglob("*.java"))
    flags = [f"-J{flag}" for flag in peer(tmp_path / "theirs")]
    profile = record("-F", RATE, "--", Path(java).with_name("javac"), *flags, "-nowarn",
                     "-encoding", "UTF-8", "-d", tmp_path, *sources, timeout=900)
    compare(profile, add_up([(tmp_path / "theirs").read_text()]), "com.sun.tools.javac.Main.main")


def profile_service(java, folder, processes, event):
    """Both see the same requests, from the first one on."""
    folder.mkdir()
    with running_service(java, BUILT / "shop.jar", *peer(folder / "theirs", event)) as service:
        ours = processes.start(BINARY, "-f", "-F", RATE, "--stats", folder / "stats",
                               "-o", folder / "ours.folded",
                               "-p", service.pid, "--", "sh", "-c", "echo; read -r end; true",
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                               stderr=subprocess.STDOUT, text=True)
        while ours.stdout.readline() not in ("\n", ""):
            pass
        service.load(4 * WARM_UP_ROUNDS)
        ours.communicate("\n")
    stats = json.loads((folder / "stats").read_text())
    print(f"{100 * stats['in_kernel'] / stats['counted']:.1f}% unwound in the kernel")
    return Folded((folder / "ours.folded").read_text())


@pytest.mark.parametrize(("event", "runs"), [("cpu", 1), ("ctimer", 3)], ids=["cpu", "ctimer"])
def test_a_spring_boot_service_under_load(java, event, runs, tmp_path, processes):
    """docs/java.md compares the peer's two timers. `ctimer` is no faster than the kernel's tick."""
    ours = [profile_service(java, tmp_path / str(run), processes, event) for run in range(runs)]
    compare(add_up(profile.text for profile in ours),
            add_up(path.read_text() for path in tmp_path.glob("*/theirs")),
            "org.apache.tomcat.util.net.SocketProcessorBase.run")
