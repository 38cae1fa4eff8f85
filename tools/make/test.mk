# Each tests/unit/test_NAME.c is a cmocka program, linked with tests/unit/support/*.c and with
# the product's code, all under ASan and UBSan. pytest runs the rest.

# One build serves the unit tests, the fuzzers and `make test-asan`. So it also has the counters
# that guide libFuzzer, which only clang adds.
SANITIZE := -O1 -gline-tables-only -fno-omit-frame-pointer -fno-sanitize-recover=all \
	-fsanitize=address,undefined,fuzzer-no-link \
	-fsanitize-coverage-ignorelist=tests/fuzz/untraced.txt
SANITIZED_BUILD = BUILD=$(BUILD)/sanitized CC=$(CLANG) CFLAGS='$(SANITIZE)'
UNIT ?= $(patsubst tests/unit/test_%.c,%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/support/*.c))
TESTS ?= tests
PYTEST_FLAGS ?= -n 2 --dist loadgroup
TEST_PARTS += test-unit test-fuzz test-programs

.PHONY: test test-unit test-programs run-unit
# One after another, and all of them even if one fails.
test:
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) all
	$(Q)status=0; for part in $(TEST_PARTS); do \
		$(MAKE) $(SUBMAKE_FLAGS) $$part || status=1; done; exit $$status

# `make test-programs TESTS=tests/live` runs some.
test-programs: all
	$(Q)BPFFLAME_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest $(PYTEST_FLAGS) $(TESTS)

# `make test-unit UNIT=table` runs one.
test-unit:
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) -k -Otarget $(SANITIZED_BUILD) run-unit

run-unit: $(UNIT:%=run-unit-%)

run-unit-%: $(BUILD)/tests/unit/test_% FORCE
	$(Q)$< 2>&1

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(UNIT_SUPPORT) $(BUILD)/libbpfflame.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ -lcmocka $(ALL_LDLIBS)

-include $(wildcard $(BUILD)/tests/unit/*.d $(BUILD)/tests/unit/support/*.d)
