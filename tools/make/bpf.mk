# Each bpf/NAME.bpf.c becomes $(BUILD)/NAME.skel.h, which embeds it.

BPF_SOURCES := $(wildcard bpf/*.bpf.c)
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
SKELETONS := $(BPF_SOURCES:bpf/%.bpf.c=$(BUILD)/%.skel.h)
# Columns would only add line records, which the binary carries and the kernel loads.
BPF_CFLAGS = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -gno-column-info -Wall -Wextra \
	-Wno-unused-parameter -D__TARGET_ARCH_$(ARCH) -Iinclude -Ivmlinux \
	-include $(BUILD)/config.h -fdebug-prefix-map=$(CURDIR)=. $(EXTRA_BPF_CFLAGS)

# `bpftool gen object` drops the DWARF and keeps the BTF.
$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c $(BUILD)/config.h
	$(call say,BPF,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $(@:.o=.debug.o) $<
	$(Q)$(BPFTOOL) gen object $@ $(@:.o=.debug.o)

$(BUILD)/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf >$@

$(filter $(BUILD)/src/sampler/%,$(OBJECTS)): | $(SKELETONS)

-include $(BPF_OBJECTS:.o=.d)
