# Each tests/unit/test_NAME.c is a cmocka program, linked with tests/unit/support/*.c and with
# the product's code, all under ASan and UBSan. pytest runs the rest.

PYTHON ?= /usr/bin/python3
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT ?= $(patsubst tests/unit/test_%.c,%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/support/*.c))

.PHONY: test test-unit run-unit
test: all test-unit
	$(PYTHON) -m pytest tests

# `make test-unit UNIT=table` runs one.
test-unit:
	$(Q)$(MAKE) --no-print-directory BUILD=$(BUILD)/asan CFLAGS='$(SANITIZE)' run-unit

run-unit: $(UNIT:%=$(BUILD)/tests/unit/test_%)
	$(Q)set -e; for program in $^; do $$program; done

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(UNIT_SUPPORT) $(BUILD)/libbpfflame.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ -lcmocka $(ALL_LDLIBS)

-include $(wildcard $(BUILD)/tests/unit/*.d $(BUILD)/tests/unit/support/*.d)
