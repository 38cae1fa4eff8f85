"""Debian's Python, as files for a guest."""

from tools.guest import debian

from .pythons import SCENES

PACKAGES = ["python3.11-minimal", "libpython3.11-minimal", "libexpat1"]


def debian_python(compiler):
    arch = "arm64" if "aarch64" in compiler else "amd64"
    root = debian.cached(f"python-{arch}",
                         lambda folder: debian.Apt("bookworm", arch).unpack(PACKAGES, folder))
    (expat,) = root.glob("lib/*/libexpat.so.1")
    return {
        f"/{expat.relative_to(root)}": expat,
        "/usr/bin/python3": root / "usr/bin/python3.11",
        "/usr/lib/python3.11": root / "usr/lib/python3.11",
        "/scenes.py": SCENES,
    }
