# `sudo make soak` runs the agent through many short processes, and fails if anything keeps growing.
# `sudo make bench-agent` measures what it costs at its defaults.

SOAK_SECONDS ?= 900
SOAK_PROCESSES ?= 100000

.PHONY: soak bench-agent
soak: $(BUILD)/bpfflame
	$(PYTHON) -m tools.bench.soak --binary $< --seconds $(SOAK_SECONDS) \
		--processes $(SOAK_PROCESSES) $(SOAK_FLAGS)

bench-agent: $(BUILD)/bpfflame
	$(PYTHON) -m tools.bench.agent --binary $<
