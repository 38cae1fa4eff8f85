# `make test-runtimes-java` runs the Java tests on conda-forge's JDKs as well, and on Debian's in an
# arm64 guest, and compares real programs with async-profiler. It needs micromamba and Maven.
# MORE_JAVAS lists further `java` programs, and JAVA_TESTS chooses some of the tests.
# `make bench-java` measures the cost of profiling a web service, on each version.

JAVA_VERSIONS ?= 8 11 21 25
JAVAS = $(JAVA_VERSIONS:%=$(abspath $(BUILD))/jdks/%/bin/java)
JAVA_SERVICE = $(BUILD)/java_service/target/shop.jar
JAVA_TESTS ?= tests/live/test_java.py tests/files/test_java_replay.py $(wildcard tests/*/slow_java*.py)

.PHONY: test-runtimes test-runtimes-java bench-java
test-runtimes: test-runtimes-java
test-runtimes-java: all $(JAVAS) $(JAVA_SERVICE)
	BPFFLAME_BUILD=$(abspath $(BUILD)) BPFFLAME_JAVAS='$(JAVAS) $(MORE_JAVAS)' \
		$(PYTHON) -m pytest -rsP $(JAVA_TESTS)

bench-java: $(BUILD)/bpfflame $(JAVAS) $(JAVA_SERVICE)
	$(PYTHON) -m tools.bench.java --binary $< --jar $(JAVA_SERVICE) --java java $(JAVAS)

$(abspath $(BUILD))/jdks/%/bin/java:
	micromamba create -q -y -c conda-forge -p $(abspath $(BUILD))/jdks/$* 'openjdk=$*'

# Maven writes beside its sources, so it gets a copy.
$(JAVA_SERVICE): $(addprefix tests/workloads/java_service/,pom.xml src/main/java/shop/Shop.java)
	cp -r tests/workloads/java_service $(BUILD)
	mvn -B -q -f $(BUILD)/java_service package
