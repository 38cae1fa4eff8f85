# `sudo make flame.svg` profiles a sample workload for a few seconds.

$(BUILD)/demo: tests/workloads/demo.c tests/workloads/workload.h
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -D_GNU_SOURCE -O2 -g -o $@ $< -lz

flame.svg: $(BUILD)/bpfflame $(BUILD)/demo FORCE
	$(BUILD)/bpfflame -F 999 -o $@ -- $(BUILD)/demo
