"""Names from symbol tables, PLT stubs and Go's table, at addresses that the tests choose."""

import platform
import re
import struct

import pytest

from support.symbols import build_go, functions, libc_with_debug_file, line_of, run, symbolize
from support.workloads import SOURCES, build

IS_X86 = platform.machine() == "x86_64"


def assemble(folder, text, *flags):
    source, library = folder / "code.s", folder / "code.so"
    source.write_text(".text\n" + text + '\n.section .note.GNU-stack,"",%progbits\n')
    run("gcc", "-shared", "-nostdlib", "-Wl,--eh-frame-hdr", source, "-o", library, *flags)
    return library


def function(name, body="nop; ret", binding="globl", sized=True, cfi=False):
    body = f".cfi_startproc; {body}; .cfi_endproc" if cfi else body
    size = f".size {name}, .-{name}" * sized
    return f".{binding} {name}; .type {name}, %function; {name}: {body}; {size}\n"


def address_of(path, name):
    return int(re.search(rf"^(\w+) . {name}$", run("nm", path), re.M)[1], 16)


def stripped_copy(path, folder):
    run("strip", path, "-o", folder / "stripped")
    return folder / "stripped"


def test_a_stripped_function_is_not_named_after_the_one_before_it(tmp_path):
    library = build("names_library.c", "-shared", "-fPIC", "-fno-toplevel-reorder")
    code = functions(library)
    assert code["neighbour"].stop <= code["library_hot"].start < code["library_entry"].start
    stripped = stripped_copy(library, tmp_path)
    assert set(symbolize(library, code["library_hot"]).frames) == {("library_hot",)}
    assert set(symbolize(stripped, code["library_hot"]).frames) == {()}
    assert set(symbolize(stripped, code["neighbour"]).frames) == {("neighbour",)}


@pytest.mark.parametrize("cfi", [False, True])
def test_a_symbol_without_a_size_does_not_reach_over_a_stripped_function(tmp_path, cfi):
    library = assemble(tmp_path, function("unsized", sized=False, cfi=cfi)
                       + function("hidden", binding="local", cfi=cfi))
    hidden = functions(library)["hidden"]
    places = [hidden.start - 1, hidden.start]
    assert symbolize(library, places).frames == [("unsized",), ("hidden",)]
    proven = ("unsized",) if cfi else ()
    assert symbolize(stripped_copy(library, tmp_path), places).frames == [proven, ()]


def test_of_several_aliases_the_public_one_is_shown(tmp_path):
    text = function("__libc_release")
    for name, binding in ("release", "weak"), ("rel", "local"), ("release64", "weak"):
        text += f".{binding} {name}; .set {name}, __libc_release\n"
    library = assemble(tmp_path, text)
    assert symbolize(library, [address_of(library, "release")]).frames == [("release",)]


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_exported_functions_are_named_without_section_headers(tmp_path, style):
    library = build("names_library.c", "-shared", "-fPIC", f"-Wl,--hash-style={style}")
    image = bytearray(library.read_bytes())
    struct.pack_into("<Q", image, 40, 0)
    (tmp_path / "bare").write_bytes(image)
    names = ["neighbour", "library_entry", "run"]
    named = symbolize(tmp_path / "bare", [functions(library)[name][0] for name in names])
    assert named.frames == [(name,) for name in names]


PLT_FLAVOURS = ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-Wl,-z,now"]
if IS_X86:
    PLT_FLAVOURS += ["-fcf-protection -Wl,-z,ibtplt", "-m32", "-m32 -fno-pic -no-pie"]


@pytest.mark.parametrize("flags", PLT_FLAVOURS)
def test_plt_stubs_are_named_as_objdump_names_them(flags):
    program = build("names_calls.c", *flags.split())
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", run("objdump", "-d", program), re.M)
    assert "strlen@plt" in dict(stubs).values()
    places = [int(address, 16) + step for address, _ in stubs for step in (0, 5)]
    assert symbolize(program, places).frames == [(name,) for _, name in stubs for _ in (0, 5)]


@pytest.mark.parametrize("flags", PLT_FLAVOURS)
def test_every_instruction_of_the_plt_has_a_name(flags):
    program = build("names_calls.c", *flags.split())
    listing = run("objdump", "-d", "--section=.plt", program)
    places = [int(address, 16) for address in re.findall(r"^ *(\w+):\t", listing, re.M)]
    head, *others = symbolize(program, places).frames
    assert head == (".plt",)
    assert all(name == ".plt" or name.endswith("@plt") for (name,) in others), others


def test_arm64_plt_stubs_are_named(tmp_path):
    (tmp_path / "calls.c").write_text("void a(void), b(void); void f(void) { a(); b(); }")
    for flags in [], ["-mbranch-protection=bti", "-Wl,-z,pac-plt"]:
        run("clang", "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-shared", "-nostdlib", *flags,
            "calls.c", "-o", "calls.so", cwd=tmp_path)
        listing = run("llvm-objdump", "-d", tmp_path / "calls.so")
        calls = [int(target, 16) for target in re.findall(r"\tbl\t0x(\w+)", listing)]
        named = symbolize(tmp_path / "calls.so", [call + at for call in calls for at in (0, 12)])
        assert named.frames == [("a@plt",)] * 2 + [("b@plt",)] * 2


def test_a_static_programs_stubs_are_named_after_the_indirect_function():
    program = build("names_calls.c", "-static")
    listing = run("objdump", "-d", "--disassemble=call_libc", program)
    stub = int(re.search(r"\t(?:call|bl)\s+(\w+) ", listing)[1], 16)
    assert symbolize(program, [stub]).frames == [("strlen@plt",)]


def test_the_body_behind_a_vdso_export_that_only_jumps_takes_its_name(tmp_path):
    jump = "jmp" if IS_X86 else "b"
    library = assemble(tmp_path, function("body", binding="local", cfi=True)
                       + function("other", binding="local", cfi=True)
                       + function("__vdso_clock_gettime", f"{jump} body", cfi=True)
                       + function("__vdso_time", f"nop; {jump} other", cfi=True))
    places = [functions(library)[name][-1] for name in ("body", "other")]
    stripped = stripped_copy(library, tmp_path)
    assert symbolize(stripped, places, "--vdso").frames == [("__vdso_clock_gettime",), ()]
    assert symbolize(stripped, places).frames == [(), ()]


@pytest.mark.parametrize("flags", [[], ["-buildmode=pie"]], ids=["fixed", "pie"])
def test_a_stripped_go_program_has_names_inlines_and_lines(tmp_path, flags):
    program = build_go(tmp_path / "program", *flags)
    area = functions(program)["main.(*grid).area"]
    stripped = stripped_copy(program, tmp_path)
    source = SOURCES / "names_go.go"
    expected = tuple(
        f"{name} ({source}:{line_of(source.name, mark)})"
        for name, mark in [("main.(*grid).area", "call of step"), ("main.step", "call of mix"),
                           ("main.mix", "innermost")])
    assert expected in symbolize(stripped, area, "--lines").frames
    flat = symbolize(stripped, area, "--lines", "--no-inline").frames
    assert expected[:1] in flat and all(len(frames) == 1 for frames in flat)


def test_libcs_internal_functions_are_named_from_its_debug_package():
    libc, debug = libc_with_debug_file()
    code = functions(debug)
    named = symbolize(libc, [code[name][0] for name in ("_int_malloc", "__libc_free", "__read")],
                      "--no-inline")
    assert named.frames == [("_int_malloc",), ("free",), ("read",)]
