"""What a test needs of the machine. Where it is missing the test is skipped; in CI it fails."""

import os
import shutil

import pytest


def need(condition, what):
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_program(name):
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    need(path, f"{name}: run tools/bootstrap test")
    return path


def need_bpf():
    need(os.geteuid() == 0, "root, to load BPF programs")
    need(os.path.exists("/sys/kernel/btf/vmlinux"), "a kernel with BTF")
