# Each bpf/NAME.bpf.c becomes an object, which src/sampler/objects.c embeds.

BPF_SOURCES := $(wildcard bpf/*.bpf.c)
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
# With .gz, they are embedded compressed.
BPF_SUFFIX ?=
EMBEDDED_BPF_FLAGS = -DMODERN_OBJECT='"$(BUILD)/bpf/sampler.bpf.o$(BPF_SUFFIX)"' \
	-DLEGACY_OBJECT='"$(BUILD)/bpf/sampler_legacy.bpf.o$(BPF_SUFFIX)"'
# The binary carries the line records, and each run loads them, so there are none for columns or for
# inlined code. To follow a verifier's log, build with EXTRA_BPF_CFLAGS=-ginline-line-tables.
BPF_CFLAGS = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -gno-column-info -gno-inline-line-tables \
	-Wall -Wextra -Wno-unused-parameter -fno-strict-aliasing -D__TARGET_ARCH_$(ARCH) \
	-Iinclude -Ivmlinux -iquote bpf -iquote $(BUILD) \
	-include $(BUILD)/config.h -fdebug-prefix-map=$(CURDIR)=. $(EXTRA_BPF_CFLAGS)

# Includes each runtime's walker. It is rewritten only when it would differ.
$(BUILD)/runtime_walkers.h: FORCE
	$(Q)mkdir -p $(@D)
	$(Q)printf '#include "%s"\n' $(sort $(patsubst bpf/%,%,$(wildcard bpf/runtime/*/walker.h))) >$@.new
	$(Q)if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(BUILD)/config.h: | $(BUILD)/runtime_walkers.h

# `bpftool gen object` drops the DWARF and keeps the BTF.
$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c $(BUILD)/config.h
	$(call say,BPF,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $(@:.o=.debug.o) $<
	$(Q)$(BPFTOOL) gen object $@ $(@:.o=.debug.o)

$(BUILD)/bpf/%.bpf.o.gz: $(BUILD)/bpf/%.bpf.o
	$(Q)gzip -9nc $< >$@

# The runtimes keep structs of their own in arrays of words.
$(BUILD)/src/runtime/%.o: ALL_CFLAGS += -fno-strict-aliasing

$(BUILD)/src/sampler/objects.o $(BUILD)/lint/src/sampler/objects.ok: $(BPF_OBJECTS:=$(BPF_SUFFIX))
$(BUILD)/src/sampler/objects.o $(BUILD)/lint/src/sampler/objects.ok: \
	private ALL_CPPFLAGS += $(EMBEDDED_BPF_FLAGS)

-include $(BPF_OBJECTS:.o=.d)
