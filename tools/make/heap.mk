# `sudo make bench-heap` compares --heap with heaptrack, which must be installed.
# `make test-heap-guests` runs it on older kernels and on arm64.

.PHONY: bench-heap test-heap-guests
bench-heap: $(BUILD)/bpfflame
	$(PYTHON) -m tools.bench.heap --binary $<

test-heap-guests:
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) test-programs \
		TESTS="tests/guest/slow_heap.py tests/guest/slow_heap_arm64.py"
