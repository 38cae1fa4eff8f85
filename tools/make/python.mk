# `make test-pythons` runs the Python tests on conda-forge's build of each version as well, and
# compares with py-spy. It needs micromamba. A version that ends in t is free-threaded.

PYTHON_VERSIONS ?= 3.8 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15
PYTHONS_DIR ?= $(abspath $(BUILD))/pythons
conda_create = micromamba create -q -y -c conda-forge -p $(PYTHONS_DIR)/$(1) '$(2)'
python_abi = $(if $(filter 3.8 3.9 3.10 3.11 3.12,$(1)),cpython,cp$(subst .,,$(1)))

.PHONY: test-pythons
test-pythons: all $(PYTHON_VERSIONS:%=$(PYTHONS_DIR)/%/bin/python3) $(PYTHONS_DIR)/py-spy/bin/py-spy
	BPFFLAME_BUILD=$(abspath $(BUILD)) BPFFLAME_PYTHONS=$(PYTHONS_DIR) \
		PY_SPY=$(PYTHONS_DIR)/py-spy/bin/py-spy \
		$(PYTHON) -m pytest -rsP $(wildcard tests/live/test_python_*.py)

$(PYTHONS_DIR)/%/bin/python3:
	$(call conda_create,$*,python=$(patsubst %t,%,$*).*=*_$(call python_abi,$*))

$(PYTHONS_DIR)/py-spy/bin/py-spy:
	$(call conda_create,py-spy,py-spy)
