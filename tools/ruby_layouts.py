"""Prints src/runtime/ruby/layouts.inc, from the headers of each version of Ruby.

Give it pairs of folders: one with the interpreter's private headers, such as an unpacked release,
and the `include/ruby-X.Y.0` of an installed build of that version. Several pairs of one version
must agree. Run it as `python3 -m tools.ruby_layouts`.
"""

import argparse
import re
import sys
from pathlib import Path

from tools.layout_probe import COMPILERS, evaluate, print_table

WALKER = Path(__file__).parents[1] / "bpf/runtime/ruby"

FIELDS = {
    "version": "VERSION",
    "thread_context": "offsetof(rb_thread_t, ec)",
    "frame_size": "sizeof(rb_control_frame_t)",
    "body_lines": "body(insns_info.body)",
    "body_line_count": "body(insns_info.size)",
    "body_line_index": "body(insns_info.succ_index_table)",
    "string_text": "offsetof(struct RString, as.embed.ary)",
    "singleton_flag": "FL_SINGLETON",
    "last_operator": "tLAST_OP_ID",
    "first_free_id": "tNEXT_ID",
    "class_path": "class(classpath)",
    "class_attached": "class(as.singleton_class.attached_object)",
    "attached_id": "ATTACHED_ID",
    "vm_shapes": "VM_SHAPES",
}

PREAMBLE = """
#define RUBY_EXPORT 1
#include "vm_core.h"
#include "iseq.h"
#include "internal/class.h"
#include "internal/imemo.h"
#include "ruby/version.h"

#define VERSION (RUBY_API_VERSION_MAJOR * 100 + RUBY_API_VERSION_MINOR)
#define word(type, field) (offsetof(type, field) / 8)
#define body(field) offsetof(struct rb_iseq_constant_body, field)
#define internal(type) ((type) << FL_USHIFT | T_IMEMO)
#if VERSION >= 303
#define class(field) offsetof(struct RClass_and_rb_classext_t, classext.field)
#define ATTACHED_ID 0
#define STRING_SIZE len
#else
#define class(field) 0
#define ATTACHED_ID id__attached__
#define STRING_SIZE as.heap.len
#endif
#if VERSION == 302
#define VM_SHAPES offsetof(rb_vm_t, shape_list)
#else
#define VM_SHAPES 0
#endif
"""

# The walker's constants, without their RUBY_. One that starts with 31 or 32 is for that version.
CONSTANTS = {
    "INTERNAL_MASK": "(IMEMO_MASK << FL_USHIFT | T_MASK)",
    "INTERNAL_CREF": "internal(imemo_cref)",
    "INTERNAL_SVAR": "internal(imemo_svar)",
    "INTERNAL_METHOD": "internal(imemo_ment)",
    "INTERNAL_ISEQ": "internal(imemo_iseq)",
    "CONTEXT_STACK": "word(rb_execution_context_t, vm_stack)",
    "CONTEXT_STACK_SIZE": "word(rb_execution_context_t, vm_stack_size)",
    "CONTEXT_FRAME": "word(rb_execution_context_t, cfp)",
    "CONTEXT_THREAD": "word(rb_execution_context_t, thread_ptr)",
    "THREAD_VM": "word(rb_thread_t, vm)",
    "CONTROL_PC": "word(rb_control_frame_t, pc)",
    "CONTROL_ISEQ": "word(rb_control_frame_t, iseq)",
    "CONTROL_ENVIRONMENT": "word(rb_control_frame_t, ep)",
    "ISEQ_BODY": "word(rb_iseq_t, body)",
    "BODY_CODE": "body(iseq_encoded) / 8",
    "BODY_PATH": "body(location.pathobj) / 8",
    "BODY_LABEL": "body(location.label) / 8",
    "BODY_START_LINE": "body(location.first_lineno) / 8",
    "BODY_CODE_SIZE": "body(iseq_size)",
    "SVAR_METHOD": "word(struct vm_svar, cref_or_me)",
    "METHOD_DEFINER": "word(rb_method_entry_t, defined_class)",
    "METHOD_DEFINITION": "word(rb_method_entry_t, def)",
    "METHOD_OWNER": "word(rb_method_entry_t, owner)",
    "DEFINITION_ID": "word(rb_method_definition_t, original_id)",
    "DEFINITION_SERIAL": "word(rb_method_definition_t, method_serial)",
    "OBJECT_CLASS": "word(struct RBasic, klass)",
    "STRING_SIZE": "word(struct RString, STRING_SIZE)",
    "STRING_POINTER": "word(struct RString, as.heap.ptr)",
    "ARRAY_ITEMS": "word(struct RArray, as.ary)",
    "ARRAY_POINTER": "word(struct RArray, as.heap.ptr)",
    "LINE_ENTRY_SIZE": "sizeof(struct iseq_insn_info_entry)",
    "31_CLASS_EXTENSION": "word(struct RClass, ptr)",
    "31_EXTENSION_VARIABLES": "word(rb_classext_t, iv_tbl)",
    "31_TABLE_END": "word(st_table, entries_bound)",
    "31_TABLE_ENTRIES": "word(st_table, entries)",
    "32_CLASS_VARIABLES": "sizeof(struct RClass) / 8 + word(rb_classext_t, iv_ptr)",
    "32_SHAPE_WORDS": "sizeof(rb_shape_t) / 8",
    "32_SHAPE_ID": "word(rb_shape_t, edge_name)",
    "32_SHAPE_COUNT": "word(rb_shape_t, next_iv_index)",
    "32_SHAPE_PARENT": "word(rb_shape_t, parent_id)",
}

# What else the walker takes for granted, after the condition under which it does.
FACTS = [
    ("1", "VM_ENV_DATA_INDEX_ME_CREF == -2 && VM_ENV_DATA_INDEX_SPECVAL == -1"),
    ("1", "body(insns_info.succ_index_table) < 152"),
    ("1", "sizeof(((rb_iseq_location_t *)0)->first_lineno) == (VERSION == 301 ? 8 : 4)"),
    ("VERSION == 301", "RSTRING_EMBED_LEN_MASK == 31 << 14"),
    ("VERSION == 302", "word(struct RString, as.embed.len) == 2 && SHAPE_FLAG_SHIFT == 32"),
    ("VERSION == 302", "RCLASS_EXT_EMBEDDED && offsetof(rb_shape_t, parent_id) % 8 == 4"),
]


def assertions() -> str:
    source = (WALKER / "contract.h").read_text() + (WALKER / "class.h").read_text()
    values = dict(re.findall(r"\bRUBY_(\w+) = (\w+),", source))
    facts = FACTS + [("1", f"{name} == {value}")
                     for name, value in re.findall(r"\bRB_(\w+) = (\w+),", source)]
    for name, expression in CONSTANTS.items():
        condition = f"VERSION == 30{name[1]}" if name[0] == "3" else "1"
        facts.append((condition, f"{expression} == {values[name]}"))
    return "".join(f'#if {condition}\n_Static_assert({fact}, "");\n#endif\n'
                   for condition, fact in facts)


def measure(private: Path, public: Path, compiler: str) -> dict[str, int]:
    configs = [config.parents[1] for config in public.glob("*/ruby/config.h")]
    folders = [f"-I{folder.resolve()}" for folder in (private, public, *configs)]
    return evaluate([compiler, "-D_GNU_SOURCE", *folders], PREAMBLE + assertions(), FIELDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="PRIVATE_DIR PUBLIC_DIR")
    folders = parser.parse_args().folders
    if len(folders) % 2:
        parser.error("the folders must come in pairs")

    rows: dict[int, dict[str, dict[str, int]]] = {}
    for private, public in zip(folders[::2], folders[1::2]):
        row = {machine: measure(private, public, compiler)
               for machine, compiler in COMPILERS.items()}
        if rows.setdefault(row["EM_X86_64"]["version"], row) != row:
            sys.exit(f"{private} disagrees with other headers of its version")

    print_table("tools/ruby_layouts.py", [row for _, row in sorted(rows.items())])


if __name__ == "__main__":
    main()
