# `make test-runtimes-node` runs the Node.js tests on conda-forge's build of each version, and on
# Debian's stripped one, and compares real programs with --cpu-prof. It needs micromamba and npm.
# `make bench-node` measures the cost of profiling each of conda-forge's builds.

NODE_VERSIONS ?= 18 20 22 24 26
NODES_DIR ?= $(abspath $(BUILD))/nodes
NODES = $(NODE_VERSIONS:%=$(NODES_DIR)/node%/bin/node)
NODE_MODULES = $(NODES_DIR)/programs/node_modules

.PHONY: test-runtimes test-runtimes-node bench-node
test-runtimes: test-runtimes-node
test-runtimes-node: all $(NODES) $(NODE_MODULES)
	BPFFLAME_BUILD=$(abspath $(BUILD)) BPFFLAME_NODES=$(NODES_DIR) \
		BPFFLAME_NODE_MODULES=$(NODE_MODULES) $(PYTHON) -m pytest -rsP \
		tests/live/test_node_scenes.py tests/live/slow_node_programs.py \
		tests/live/slow_node_races.py tests/guest/slow_node.py

bench-node: $(BUILD)/bpfflame $(NODES) $(NODE_MODULES)
	$(PYTHON) -m tools.bench.node --binary $< --modules $(NODE_MODULES) --node $(NODES)

$(NODE_MODULES):
	npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund typescript@5 express@4

$(NODES_DIR)/node%/bin/node:
	micromamba create -q -y -c conda-forge -p $(NODES_DIR)/node$* nodejs=$*
