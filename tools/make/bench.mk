# `sudo make bench` measures bpfflame beside its peers; docs/performance.md explains the figures.
# `sudo make stress` runs the tests of hard conditions, with the profiler stopped for half a minute.

.PHONY: bench bench-sampling bench-files stress
bench:
	$(Q)$(MAKE) --no-print-directory -j1 -k bench-sampling bench-files bench-agent bench-viewer

bench-sampling bench-files: bench-%: $(BUILD)/bpfflame
	$(PYTHON) -m tools.bench.$* --binary $<

stress: $(BUILD)/bpfflame
	STOPPED_SECONDS=30 $(PYTHON) -m pytest tests/live/test_stress.py
