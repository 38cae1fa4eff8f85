# The product's symbolizer as a program of its own, for tests that name chosen addresses.

$(BUILD)/tests/symbolize: $(BUILD)/tests/support/symbolize.o $(BUILD)/libbpfflame.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LDLIBS)

-include $(wildcard $(BUILD)/tests/support/symbolize.d)
