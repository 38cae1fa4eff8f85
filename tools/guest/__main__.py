"""python3 -m tools.guest: see docs/building.md."""

import argparse
import sys
from pathlib import Path

from .debian import KERNELS, GuestError, arm64_sysroot, kernel_root
from .qemu import Guest, run


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m tools.guest")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("fetch", help="fill the cache with every kernel")
    commands.add_parser("sysroot", help="fetch arm64's libraries, and print their folder")
    boot = commands.add_parser("run", help="run a script in a guest, and exit with its code")
    boot.add_argument("kernel", choices=KERNELS)
    boot.add_argument("script", help="shell commands, or - for standard input")
    boot.add_argument("-a", "--add", action="append", default=[], metavar="FILE[=GUEST_PATH]",
                      help="copy a file, with its libraries, or a folder; by default into /bin")
    boot.add_argument("-l", "--library", action="append", default=[], metavar="SONAME",
                      help="copy a library that a program loads while it runs")
    boot.add_argument("-o", "--out", type=Path, metavar="DIR",
                      help="save what the script leaves in /out, where it starts")
    boot.add_argument("--append", default="", help="more kernel arguments")
    boot.add_argument("--cpus", type=int, default=Guest.cpus)
    boot.add_argument("--memory", type=int, default=Guest.memory_mb, metavar="MB")
    boot.add_argument("--timeout", type=float, default=Guest.timeout, metavar="SECONDS")
    return parser.parse_args()


def run_script(arguments: argparse.Namespace) -> int:
    pairs = (text.partition("=") for text in arguments.add)
    guest = Guest(
        kernel=arguments.kernel,
        script=sys.stdin.read() if arguments.script == "-" else arguments.script,
        files={name or Path(source).name: Path(source) for source, _, name in pairs},
        libraries=arguments.library,
        kernel_arguments=arguments.append,
        cpus=arguments.cpus,
        memory_mb=arguments.memory,
        timeout=arguments.timeout,
    )
    result = run(guest, lambda line: print(line, end="", flush=True))
    if arguments.out:
        for name, content in result.files.items():
            (arguments.out / name).parent.mkdir(parents=True, exist_ok=True)
            (arguments.out / name).write_bytes(content)
    return result.code


def main() -> int:
    arguments = parse_arguments()
    if arguments.command == "run":
        return run_script(arguments)
    if arguments.command == "sysroot":
        print(arm64_sysroot())
    else:
        for name in KERNELS:
            kernel_root(name)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except GuestError as error:
        sys.exit(f"guest: {error}")
