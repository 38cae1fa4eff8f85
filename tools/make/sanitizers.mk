# Some live tests again, on a bpfflame that is built with ASan and UBSan, and then with TSan.
# `make test-tsan SANITIZED_TESTS=tests/live/test_top.py` runs others.

TSAN_BUILD = BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread'
SANITIZED_TESTS ?= tests/live/test_sanitized.py
TEST_PARTS += test-asan test-tsan

ifneq ($(findstring -fsanitize=thread,$(CFLAGS)),)
$(BUILD)/bpfflame: $(BUILD)/tests/support/tsan_join.o
endif

# Up to clang 16, ASan sometimes misreads where a loaded library's thread-local variables are, and
# its leak check then crashes: https://github.com/google/sanitizers/issues/1322
# This serves the unit tests and the fuzzers too.
export LSAN_OPTIONS := intercept_tls_get_addr=0

.PHONY: test-asan build-tsan test-tsan
test-asan:
	$(Q)ASAN_OPTIONS=exitcode=66 UBSAN_OPTIONS=exitcode=66:print_stacktrace=1 \
		$(MAKE) $(SUBMAKE_FLAGS) $(SANITIZED_BUILD) TESTS='$(SANITIZED_TESTS)' test-programs

build-tsan:
	$(Q)nice $(MAKE) $(SUBMAKE_FLAGS) $(TSAN_BUILD) all

# TSan needs its fixed addresses free, which newer kernels' wider randomization does not leave.
test-tsan:
	$(Q)TSAN_OPTIONS=halt_on_error=1:exitcode=66:atexit_sleep_ms=0 setarch --addr-no-randomize \
		$(MAKE) $(SUBMAKE_FLAGS) $(TSAN_BUILD) TESTS='$(SANITIZED_TESTS)' test-programs
