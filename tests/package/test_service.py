"""The systemd unit, run by a real systemd in a guest."""

import re
import tempfile
from pathlib import Path

from support.guests import in_guest
from support.needs import need, need_program
from support.product import BUILD, Folded, make

CAP_SYS_ADMIN = 21
SYSTEMD = Path("/lib/systemd/systemd")


def systemd_and_unit(compiler):
    need(SYSTEMD.exists(), "systemd")
    with tempfile.TemporaryDirectory() as stage:
        make("install", f"DESTDIR={stage}", "PREFIX=")
        unit = BUILD / "bpfflame.service"
        unit.write_text(Path(stage, "lib/systemd/system/bpfflame.service").read_text())
    # From version 255, a second program starts the services.
    programs = [SYSTEMD, *SYSTEMD.parent.glob("systemd-executor")]
    return {
        "/etc/systemd/system/bpfflame.service": unit,
        "systemctl": Path(need_program("systemctl")),
        **{f"{prefix}{path}": path for path in programs for prefix in ("", "/usr")},
    }


@in_guest("6.12", workloads=["spin.c"], files=systemd_and_unit, own_boot=True, script="""
    mkdir -p /etc/default /home /run /usr /var/tmp /var/lib /root/private
    echo 'BPFFLAME_OPTIONS=--interval 1s -F 99 --max-overhead 100' >/etc/default/bpfflame
    for name in sysinit basic; do echo '[Unit]' >/etc/systemd/system/$name.target; done
    mkdir /etc/systemd/system/bpfflame.service.d
    printf '[Service]\\nStandardOutput=append:%s\\n' $PWD/log \\
        >/etc/systemd/system/bpfflame.service.d/log.conf

    container=other unshare -pfm --mount-proc /lib/systemd/systemd --unit=bpfflame.service &
    inside() { nsenter -t "$(pidof systemd)" -m -p "$@"; }
    stored() { inside find /var/lib/bpfflame/ -name '*.pb.gz' 2>/dev/null | wc -l; }
    until [ "$(stored)" -gt 0 ]; do sleep 0.3; ! grep -s '^bpfflame: cannot' log; done

    # Another user's process, whose file is private and then deleted.
    cp "$(which spin)" /root/private; chmod 700 /root/private
    inside /root/private/spin 1500 & spinner=$!
    until pidof spin; do sleep 0.1; done
    rm /root/private/spin; wait $spinner
    cp "/proc/$(pidof bpfflame)/status" status
    inside systemctl stop bpfflame
    inside systemctl show -p Result bpfflame >result
    inside bpfflame collapse --sample-type samples /var/lib/bpfflame/ >folded
""")
def test_the_hardened_unit_profiles_other_users_without_being_root(guest):
    status = guest.text("status")
    assert not re.search(r"Uid:\s+0\s", status) and re.search(r"Seccomp:\s+2", status)
    assert not int(re.search(r"CapPrm:\s+(\w+)", status)[1], 16) >> CAP_SYS_ADMIN & 1
    assert guest.text("result") == "Result=success\n"
    profile = Folded(guest.text("folded"))
    assert profile.count("spin;_start") > 20 and profile.count("main;a;b") > 20, guest.text("log")
    assert profile.count(lambda frames: any(re.match(r"\w+_\[k]", frame) for frame in frames)) > 0
