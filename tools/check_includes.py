"""Checks that includes run one way between the modules, and that libraries stay in theirs."""

import re
import sys
from pathlib import Path
from typing import Iterator

FILES = {"profile", "import", "export"}
ANALYSIS = {"sampler", "unwind", "symbols"}

# What each module may include, besides itself and base.
MAY_INCLUDE: dict[str, set[str]] = {
    "base": set(),
    "profile": set(),
    "import": {"profile"},
    "export": {"profile"},
    "elf": set(),
    "process": {"elf"},
    "sampler": {"process", "elf"},
    "unwind": {"process", "elf"},
    "symbols": {"process", "elf"},
    "session": {"process", "elf", *ANALYSIS, *FILES},
    "tui": {"session", "process", "elf", *ANALYSIS, *FILES},
    "agent": {"session", "process", "elf", *ANALYSIS, *FILES},
    "cli": {"tui", "agent", "session", "process", "elf", *ANALYSIS, *FILES},
}

# What only one module may do.
RESERVED = [
    (r"#\s*include <(libelf\.h|gelf\.h|elfutils/libdw)", "elf", "use libelf or libdw"),
    (r"#\s*include (<bpf/|\"\w+\.skel\.h)", "sampler", "use libbpf"),
    (r"\b(SYS|__NR)_perf_event_open\b", "sampler", "call perf_event_open"),
    (r"(?<![\w.>])(printf|puts|perror|exit)\([^)]|\bfprintf\(std", "cli", "print or exit"),
]


def faults_in(line: str, module: str) -> Iterator[str]:
    if match := re.match(r'\s*#\s*include "([^/"]+)/', line):
        if match[1] not in {module, "base", *MAY_INCLUDE[module]}:
            yield f"{module} may not include {match[1]}"
    code = re.sub(r"/\*.*|^\s*\* .*", "", line)
    for pattern, owner, action in RESERVED:
        if module != owner and re.search(pattern, code):
            yield f"only {owner} may {action}"


def faults(root: Path) -> Iterator[str]:
    for path in sorted(root.rglob("*.[ch]")):
        module = path.relative_to(root).parts[0]
        if module not in MAY_INCLUDE:
            yield f"{path}: {module} has no row in MAY_INCLUDE"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            yield from (f"{path}:{number}: {fault}" for fault in faults_in(line, module))


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or 0)
