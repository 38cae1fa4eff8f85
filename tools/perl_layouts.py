"""Prints src/runtime/perl/layouts.inc, from the headers of each version of Perl.

Give it the CORE folders of threaded builds. Each also describes the build without threads, which
is one macro away. Several of one version must agree. Run it as `python3 -m tools.perl_layouts`.
"""

import argparse
import re
import shutil
import sys
import tempfile
from pathlib import Path

from tools.layout_probe import COMPILERS, evaluate, print_table

CONTRACT = Path(__file__).parents[1] / "bpf/runtime/perl/contract.h"

FIELDS = {
    "minor": "PERL_VERSION",
    "threaded": "THREADED",
    "op": "variable(op)",
    "statement": "variable(curcop)",
    "stack": "variable(curstackinfo)",
    "jump": "variable(top_env)",
    "stack_contexts": "offsetof(PERL_SI, si_cxstack)",
    "stack_previous": "offsetof(PERL_SI, si_prev)",
    "stack_top": "offsetof(PERL_SI, si_cxix)",
    "context_size": "sizeof(PERL_CONTEXT)",
    "context_statement": "offsetof(PERL_CONTEXT, blk_oldcop)",
    "context_return": "offsetof(PERL_CONTEXT, blk_sub.retop)",
    "context_sub": "offsetof(PERL_CONTEXT, blk_sub.cv)",
    "context_depth": "offsetof(PERL_CONTEXT, blk_sub.olddepth)",
    "statement_line": "offsetof(COP, cop_line)",
    "statement_file": "offsetof(COP, STATEMENT_FILE)",
    "sub_package": "offsetof(XPVCV, xcv_stash)",
    "sub_glob": "offsetof(XPVCV, xcv_gv_u)",
    "sub_file": "offsetof(XPVCV, xcv_file)",
    "sub_flags": "offsetof(XPVCV, xcv_flags)",
    "sub_depth": "offsetof(XPVCV, xcv_depth)",
    "glob_name": "offsetof(XPVGV, xiv_u.xivu_namehek)",
    "glob_package": "offsetof(XPVGV, xnv_u.xgv_stash)",
    "hash_max": "offsetof(XPVHV, xhv_max)",
    "hash_aux": "HASH_AUX",
    "aux_name_count": "offsetof(struct xpvhv_aux, xhv_name_count)",
}

PREAMBLE = """
#define PERL_CORE
#include "EXTERN.h"
#include "perl.h"

#ifdef USE_ITHREADS
#define THREADED 1
#define variable(name) offsetof(struct interpreter, I##name)
#define STATEMENT_FILE cop_file
#else
#define THREADED 0
#define variable(name) 0
#define STATEMENT_FILE cop_filegv
#endif
#if PERL_VERSION >= 36
#define HASH_AUX offsetof(struct xpvhv_with_aux, xhv_aux)
#else
#define HASH_AUX 0
#endif
#ifndef CXp_TRYBLOCK
#define CXp_TRYBLOCK CXp_EVALBLOCK
#endif
"""

# What the walker takes for granted.
FACTS = [
    "offsetof(PERL_CONTEXT, cx_type) == 0 && sizeof(PERL_CONTEXT) <= 128",
    "offsetof(PERL_CONTEXT, blk_format.cv) == offsetof(PERL_CONTEXT, blk_sub.cv)",
    "offsetof(PERL_CONTEXT, blk_format.retop) == offsetof(PERL_CONTEXT, blk_sub.retop)",
    "offsetof(PERL_CONTEXT, blk_eval.retop) == offsetof(PERL_CONTEXT, blk_sub.retop)",
    "sizeof(((PERL_SI *)0)->si_cxix) == 4",
    "offsetof(COP, cop_seq) == offsetof(COP, STATEMENT_FILE) + 12",
    "offsetof(XPVCV, xcv_start_u) == offsetof(XPVCV, xcv_stash) + 8",
    "offsetof(OP, op_targ) + sizeof(PADOFFSET) == 32 && offsetof(OP, op_flags) == 34",
    "MAXO <= 512",
    "offsetof(OPSLOT, opslot_op) == 8 && offsetof(OPSLOT, opslot_offset) == 2",
    "offsetof(OPSLAB, opslab_slots) == 40 && offsetof(OPSLAB, opslab_head) == 8",
    "offsetof(SV, sv_flags) == 12 && offsetof(SV, sv_u) == 16",
    "offsetof(HEK, hek_len) == 4 && offsetof(HEK, hek_key) == 8",
    "offsetof(struct xpvhv_aux, xhv_name_u) == 0",
]

# An object is read as far as the first field of each list, which must therefore be its last.
LAST_FIELDS = [
    ["stack_top", "stack_contexts", "stack_previous"],
    ["statement_file", "statement_line"],
    ["sub_depth", "sub_package", "sub_glob", "sub_file", "sub_flags"],
    ["glob_package", "glob_name"],
]


def assertions() -> str:
    constants = re.findall(r"PERL_((?:CX|CV|SV|HV|OA_)\w+) = (\w+),", CONTRACT.read_text())
    facts = FACTS + [f"{name} == {value}" for name, value in constants]
    return "".join(f'_Static_assert({fact}, "");\n' for fact in facts)


def without(config: str, macros: str) -> str:
    return re.sub(rf"(?m)^#\s*define\s+({macros})\b.*$", "", config)


def measure(core: Path, compiler: str, threaded: bool) -> dict[str, int]:
    with tempfile.TemporaryDirectory() as folder:
        headers = shutil.copytree(core, Path(folder, "CORE"), ignore=lambda _, names: [
            name for name in names if not name.endswith((".h", ".inc"))])
        config = headers / "config.h"
        text = config.read_text(encoding="latin-1")
        if not threaded:
            text = without(text, "USE_I?THREADS|MULTIPLICITY|USE_REENTRANT_API")
        # Its use of <crypt.h> changes no offset, and a cross compiler may lack that header.
        text = without(text, "I_CRYPT|HAS_CRYPT_R|I_XLOCALE")
        config.chmod(0o644)
        config.write_text(text, encoding="latin-1")
        command = [compiler, "-D_GNU_SOURCE", f"-I{headers}"]
        layout = evaluate(command, PREAMBLE + assertions(), FIELDS)
    for last, *others in LAST_FIELDS:
        if any(layout[other] > layout[last] for other in others):
            sys.exit(f"{core}: {last} is no longer the last field that is read of its object")
    return layout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cores", nargs="+", type=Path, metavar="CORE_DIR")

    rows: dict[tuple[int, bool], dict[str, dict[str, int]]] = {}
    for core in parser.parse_args().cores:
        for threaded in (False, True):
            row = {machine: measure(core, compiler, threaded)
                   for machine, compiler in COMPILERS.items()}
            if rows.setdefault((row["EM_X86_64"]["minor"], threaded), row) != row:
                sys.exit(f"{core} disagrees with other headers of its version")

    print_table("tools/perl_layouts.py", [row for _, row in sorted(rows.items())])


if __name__ == "__main__":
    main()
