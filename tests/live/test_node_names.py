"""Which JavaScript frames are one function, and which file each is from."""

import re

import pytest

from support.nodes import SYSTEM, each_node
from support.product import bpfflame, record
from support.pythons import start_script

pytestmark = pytest.mark.usefixtures("live")

# Two anonymous functions, which start on lines 2 and 6 and work on the two lines after.
ROUTES = """const routes = [];
routes.push((s) => {
  for (let i = 0; i < 3e5; i++) s += Math.sqrt(i);
  for (let i = 0; i < 3e5; i++) s += Math.sqrt(i); return s;
});
routes.push((s) => {
  for (let i = 0; i < 1e5; i++) s += Math.sqrt(i);
  for (let i = 0; i < 1e5; i++) s += Math.sqrt(i); return s;
});
while (process.cpuUsage().user < 4e5) for (const route of routes) route(0);
"""


def record_routes(folder, *options):
    (folder / "routes.js").write_text(ROUTES)
    bpfflame("-F", 999, *options, "-o", folder / "routes.pb.gz", "--", *SYSTEM.command,
             "--no-turbo-inlining", folder / "routes.js")
    return folder / "routes.pb.gz"


def test_under_lines_an_anonymous_function_is_the_sum_of_its_own_lines(tmp_path):
    profile = record_routes(tmp_path, "--lines")

    tree = bpfflame("report", "--tree", "--frames", "app", profile).stdout
    assert {"2", "6"} <= set(re.findall(r"<anonymous> \(routes.js:(\d+)\)", tree)) <= set("126")
    listing = bpfflame("annotate", "<anonymous> (routes.js:6)", profile).stdout
    assert re.findall(r"^<anonymous> in (\S+): self", listing, re.M) == ["routes.js:6"]
    assert {"7", "8"} <= set(re.findall(r"% +(\d+)  ", listing)) <= set("6789"), listing
    for name in "<anonymous> (routes.js:6)", "<anonymous> (routes.js:7)":  # a function, a line
        assert f"Callers of {name}" in bpfflame("report", "--callers", name, profile).stdout


def test_without_lines_an_anonymous_function_has_only_its_first(tmp_path):
    profile = record_routes(tmp_path)

    table = bpfflame("report", profile).stdout
    assert table.count("<anonymous> (routes.js:2)") == table.count("(routes.js:6)") == 1, table
    assert "<anonymous> (routes.js)" not in table
    listing = bpfflame("annotate", "<anonymous> (routes.js:2)", profile, code=1).stdout
    assert "record with --lines" in listing


SPIN = """function spin(s) {
  const end = process.cpuUsage().user + 1.5e5;
  while (process.cpuUsage().user < end) for (let i = 0; i < 1e5; i++) s += Math.sqrt(i);
  return s;
}
spin(0);
"""


def test_a_module_is_found_at_its_path_and_not_at_its_url(tmp_path):
    module = tmp_path / "my app é" / "módulo 100%.mjs"
    module.parent.mkdir()
    module.write_text(SPIN)
    bpfflame("-F", 999, "--lines", "-o", "own.pb.gz", "--", *SYSTEM.command, "--cpu-prof",
             "--cpu-prof-name=v8.cpuprofile", module, cwd=tmp_path)

    listing = bpfflame("annotate", "spin", tmp_path / "own.pb.gz").stdout
    assert str(module) in listing and "Math.sqrt(i)" in listing
    assert f"spin ({module.name})" in bpfflame("report", tmp_path / "v8.cpuprofile").stdout


@each_node
def test_evaluated_code_is_named_by_its_source_url(node, tmp_path):
    (tmp_path / "main.js").write_text(f"""const code = {SPIN!r};
        eval(code + "//# sourceURL=webpack://app/./src/b.js?");
        eval(code + "//# sourceMappingURL=b.js.map");""")
    profile = record("-F", 999, "--", *node.command, tmp_path / "main.js")

    names = {frame[:-len("_[j]")] for frames in profile.stacks for frame in frames
             if frame.startswith("spin ")}
    assert names == {"spin (b.js)", "spin (<eval>)"}, profile
    assert "found and shown by name: JavaScript\n" in profile.stderr


# Its WebAssembly function counts its argument down to zero.
WASM = """const bytes = Buffer.from("0061736d0100000001060160017f017f03020100070501016600000a1201" +
                          "10000340200041016b22000d000b20000b", "hex");
const { f } = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;
process.title = process.argv[2];
require("fs").writeSync(1, "ready\\n");
while (process.cpuUsage().user < process.argv[3]) f(1e6);
"""
OWN_TMP = "unshare", "-m", "sh", "-c", 'mount --bind . /tmp; cd /tmp; exec "$@"', "sh"


def wasm_names(profile):
    """Without the compiler's. A leaf in a jump table reads [wasm], so those may be a few."""
    assert profile.share(lambda frames: frames[-1] == "[wasm]_[j]") < 5, profile
    return {frames[-1].rsplit("-", 1)[0] for frames in profile.stacks
            if frames[-1].startswith("wasm")}


@pytest.mark.parametrize("flag", ["--perf_basic_prof", "--perf-basic-prof-only-functions"])
def test_a_perf_map_names_webassembly_under_each_spelling_of_the_flag(tmp_path, flag):
    (tmp_path / "wasm.js").write_text(WASM)
    profile = record("-F", 999, "--", *OWN_TMP, *SYSTEM.command, flag, "wasm.js", "app", 250_000,
                     cwd=tmp_path)
    assert wasm_names(profile) == {"wasm-function[0]-0"}, profile


def test_a_perf_map_is_found_though_a_title_has_replaced_the_arguments(tmp_path, processes):
    (tmp_path / "wasm.js").write_text(WASM)
    process = start_script(processes, *OWN_TMP, *SYSTEM.command, "--perf-basic-prof", "wasm.js",
                           "app", "Infinity", cwd=tmp_path)
    profile = record("-F", 999, "-d", "300ms", "-p", process.pid)
    assert wasm_names(profile) == {"wasm-function[0]-0"}, profile


def test_a_perf_map_of_functions_alone_leaves_regular_expressions_marked(tmp_path):
    script = 'while (process.cpuUsage().user < 25e4) /(a|b)*c/.test("ab".repeat(500));'
    profile = record("-F", 999, "--", *OWN_TMP, *SYSTEM.command, "--perf-basic-prof-only-functions",
                     "-e", script, cwd=tmp_path)
    assert profile.share("[regexp]_[j]") > 50, profile


def test_the_flag_counts_after_an_option_whose_value_is_a_word_of_its_own(tmp_path):
    script = 'while (process.cpuUsage().user < 25e4) /(a|b)*c/.test("ab".repeat(500));'
    profile = record("-F", 999, "--", *OWN_TMP, *SYSTEM.command, "-r", "fs",
                     "--perf-basic-prof-only-functions", "-e", script, cwd=tmp_path)
    assert profile.share("[regexp]_[j]") > 50, profile


def test_a_module_in_a_data_url_reads_as_evaluated_code():
    source = "function work() { while (process.cpuUsage().user < 25e4); } work(); // a/b/"
    profile = record("-F", 999, "--", *SYSTEM.command, "-e",
                     f"import('data:text/javascript,{source}')")
    assert profile.share("work (<eval>)_[j]") > 50, profile


def test_the_flag_counts_only_where_node_reads_it(tmp_path):
    (tmp_path / "wasm.js").write_text(WASM)
    profile = record("-F", 999, "--", "env", "OTHER=--perf-basic-prof", *SYSTEM.command, "wasm.js",
                     "--perf-basic-prof", 250_000, cwd=tmp_path)
    assert profile.share("[wasm]_[j]") > 50, profile


def test_an_argument_can_turn_off_the_flag_in_node_options(tmp_path):
    (tmp_path / "wasm.js").write_text(WASM)
    profile = record("-F", 999, "--", "env", "NODE_OPTIONS=--perf-basic-prof", *SYSTEM.command,
                     "--no-perf-basic-prof", "wasm.js", "app", 250_000, cwd=tmp_path)
    assert profile.share("[wasm]_[j]") > 50, profile
