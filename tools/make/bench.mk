# `sudo make bench` measures bpfflame beside its peers; docs/performance.md explains the figures.
# It installs the peers that Debian lacks under $(PEERS), and needs cargo, micromamba and Maven.
# `sudo make bench-opentelemetry OTEL_PROFILER=FILE` needs a binary of otelcol-ebpf-profiler.
# `sudo make bench-startup BASELINE=FILE` needs a binary of an earlier bpfflame.
# `sudo make stress` runs the tests of hard conditions, with the profiler stopped for half a minute.

PEERS := $(abspath $(BUILD))/peers
INFERNO := $(PEERS)/inferno/bin/inferno-flamegraph
PY_SPY := $(PEERS)/samplers/bin/py-spy
ASYNC_PROFILER := $(PEERS)/async-profiler/linux-$(ARCH:x86=x64)/libasyncProfiler.so

.PHONY: bench bench-sampling bench-interpreters bench-peers bench-files stress
.PHONY: bench-slowdown bench-many-cpus bench-opentelemetry bench-startup
bench:
	$(Q)$(MAKE) --no-print-directory -j1 -k bench-sampling bench-interpreters bench-peers \
		bench-slowdown bench-files bench-agent bench-viewer bench-many-cpus \
		$(if $(OTEL_PROFILER),bench-opentelemetry)

bench-sampling bench-interpreters bench-slowdown: bench-%: $(BUILD)/bpfflame
	$(PYTHON) -m tools.bench.$* --binary $<

bench-peers: $(BUILD)/bpfflame $(PY_SPY) $(ASYNC_PROFILER)
	$(PYTHON) -m tools.bench.peers --binary $< --programs $(dir $(PY_SPY)) \
		--async-profiler $(ASYNC_PROFILER)

bench-startup: $(BUILD)/bpfflame
	$(PYTHON) -m tools.bench.startup --binary $< --baseline $(or $(BASELINE),$(error set BASELINE))

bench-many-cpus: $(BUILD)/bpfflame
	$(PYTHON) -m tools.bench.many_cpus --binary $<

# It lies among the tests, whose mixed host and OTLP decoder it uses.
bench-opentelemetry: $(BUILD)/bpfflame
	BPFFLAME_BUILD=$(abspath $(BUILD)) PYTHONPATH=.:tests $(PYTHON) \
		tests/bench/beside_opentelemetry.py --peer $(or $(OTEL_PROFILER),$(error set OTEL_PROFILER))

# REAL_PROFILE names a file of `perf script` text to measure beside the generated ones.
bench-files: $(BUILD)/bpfflame $(INFERNO)
	$(PYTHON) -m tools.bench.files --binary $< --inferno $(dir $(INFERNO)) \
		$(addprefix --real ,$(REAL_PROFILE))

$(INFERNO):
	cargo install -q --locked --root $(PEERS)/inferno inferno@0.12.8

$(PY_SPY):
	micromamba create -q -y -c conda-forge -p $(PEERS)/samplers py-spy=0.4 rbspy=0.45

# Maven leaves a marker in the folder that it runs in.
$(ASYNC_PROFILER):
	mkdir -p $(PEERS) && cd $(PEERS) && mvn -B -q dependency:unpack \
		-Dartifact=tools.profiler:async-profiler:4.6 -DoutputDirectory=$(PEERS)/async-profiler

stress: $(BUILD)/bpfflame
	STOPPED_SECONDS=30 $(PYTHON) -m pytest tests/live/test_stress.py
