"""Builds a guest's root file system: busybox, the given files, and the libraries they need."""

import re
import shutil
import subprocess
from pathlib import Path, PurePosixPath

from .debian import GuestError, arm64_sysroot, output_of

EM_386, EM_X86_64, EM_AARCH64 = 3, 62, 183


def elf_machine(path: Path) -> int | None:
    with open(path, "rb") as file:
        header = file.read(20)
    return int.from_bytes(header[18:], "little") if header.startswith(b"\x7fELF") else None


def library_folders(machine: int) -> tuple[str, list[Path]]:
    """Where the guest's loader looks, and where this machine keeps such libraries."""
    if machine == EM_386:
        return "/lib32", [Path("/usr/lib32")]
    if machine != EM_AARCH64:
        folder = "/lib/x86_64-linux-gnu"
        return folder, [Path(folder), Path("/usr" + folder), Path("/lib")]
    folder = "lib/aarch64-linux-gnu"
    roots = [Path("/usr"), arm64_sysroot(), arm64_sysroot() / "usr"]
    return "/" + folder, [Path("/usr/aarch64-linux-gnu/lib"), *(root / folder for root in roots)]


class Initramfs:
    def __init__(self, root: Path) -> None:
        self.root = root

    def place(self, name: str) -> Path:
        path = self.root / PurePosixPath("/bin", name).relative_to("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, name: str, text: str) -> None:
        self.place(name).write_text(text)
        self.place(name).chmod(0o755)

    def add(self, name: str, source: Path) -> None:
        """Copies a file or folder. A relative `name` is under /bin."""
        if source.is_dir():
            shutil.copytree(source, self.place(name), symlinks=True, dirs_exist_ok=True)
            return
        if not source.is_file():
            raise GuestError(f"no such file: {source}")
        shutil.copy(source, self.place(name))
        if machine := elf_machine(source):
            headers = output_of(["readelf", "-Wdl", str(source)])
            for loader in re.findall(r"interpreter: (\S+)]", headers):
                self.add_library(PurePosixPath(loader).name, machine, loader)
            private = re.findall(r"\(RUNPATH\).*\[(/[^:]*)]", headers)
            for soname in re.findall(r"\(NEEDED\).*\[(\S+)]", headers):
                if private and (library := Path(private[0], soname)).exists():
                    self.add(str(library), library)
                else:
                    self.add_library(soname, machine)

    def add_library(self, soname: str, machine: int, name: str | None = None) -> None:
        """One that is in no standard folder is left for the caller to add."""
        home, folders = library_folders(machine)
        name = name or f"{home}/{soname}"
        found = [folder / soname for folder in folders if (folder / soname).exists()]
        if found and not self.place(name).exists():
            self.add(name, found[0])

    def pack(self, archive: Path) -> None:
        names = "".join(f"{path.relative_to(self.root)}\0" for path in sorted(self.root.rglob("*")))
        with open(archive, "wb") as output:
            subprocess.run(["cpio", "--create", "--null", "--quiet", "-Hnewc", "--owner=0:0"],
                           input=names.encode(), stdout=output, cwd=self.root, check=True)
