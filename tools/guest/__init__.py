"""Runs a shell script on one of Debian's kernels, in QEMU, with no network."""
