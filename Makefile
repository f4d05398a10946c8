# The everyday commands. CMake does the building, and scripts/setup installs what each command needs.
#
#   make          build/bin/sonde
#   make demo     profile examples/heat.c and print the report
#   make test     all tests
#   make test-sanitized    all tests, with ASan and UBSan
#   make test-gpu check against a real NVIDIA GPU
#   make test-arm cross-build for AArch64 and test under an emulator; ARM=wide adds real programs
#   make test-install      install from a clone, the source archive and the Debian package, and use each
#   make test-portability  Clang, no optional parts, glibc 2.28 with GCC 8, Open MPI 5, MPICH 5; or some PARTS
#   make test-container    build the CPU image with buildah, and run experiments in it; needs root
#   make fuzz     libFuzzer on each reader, for FUZZ_SECONDS
#   make soak     200 runs killed at random, and two of 30 minutes
#   make lint     clang-format, clang-tidy, shellcheck, flake8, mypy, tsc, ESLint and Prettier
#   make bench    overhead and accuracy, on real programs
#   make bench-tune  what --tune gains; TUNE_FLAGS=--help lists its parts
#   make install  into PREFIX
#   make deb      the Debian package, in build/packages
#   make dist     the source archive with the built viewer, in build/packages
#   make clean

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
CTEST_FLAGS ?=
FUZZ_SECONDS ?= 120

CONFIGURE = cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)
COMPILE = cmake --build $(BUILD) --parallel $(JOBS)
MAKEFLAGS += --no-print-directory

.PHONY: all demo test-programs test test-gpu lint bench bench-tune install clean
.PHONY: deb dist test-install test-portability test-container test-arm test-sanitized fuzz soak
.NOTPARALLEL:

all:
	@scripts/setup build
	$(CONFIGURE) -DSONDE_TESTS=OFF
	$(COMPILE)

demo: all
	rm -rf $(BUILD)/demo
	$(BUILD)/bin/sonde run --quiet -o $(BUILD)/demo -- $(BUILD)/examples/heat
	$(BUILD)/bin/sonde report $(BUILD)/demo

test-programs:
	@scripts/setup build test
	@scripts/fetch-for-tests
	$(CONFIGURE) -DSONDE_TESTS=ON
	$(COMPILE)

test: test-programs
	cd $(BUILD) && ctest -j2 --output-on-failure --no-tests=error $(CTEST_FLAGS)

test-sanitized:
	$(MAKE) test BUILD=$(BUILD)-sanitize CMAKE_FLAGS="$(CMAKE_FLAGS) -DSONDE_SANITIZE=ON"

test-gpu: all
	tests/gpu/check $(BUILD)

test-arm:
	@scripts/setup arm $(if $(ARM),arm-wide)
	JOBS=$(JOBS) tests/arm/check $(BUILD)-arm $(ARM) $(CTEST_FLAGS)

test-install:
	@scripts/setup build pack install
	tests/install/check

test-portability:
	@scripts/setup build test
	tests/portability/check $(BUILD)-portability $(PARTS)

test-container: all
	@scripts/setup container
	tests/container/check $(BUILD)

fuzz:
	@scripts/setup build test fuzz
	cmake -S . -B $(BUILD)-fuzz --log-level=WARNING -DCMAKE_C_COMPILER=clang -DSONDE_SANITIZE=ON -DSONDE_FUZZ=ON
	cmake --build $(BUILD)-fuzz --parallel $(JOBS) --target fuzzer
	tests/fuzz/run $(BUILD)-fuzz $(FUZZ_SECONDS)

soak: test-programs
	printf '%s\n' flat_memory flat_memory_traced two_hundred_kills | \
	    xargs -n 1 -P 3 tests/scenarios/run.sh $(BUILD) tests/scenarios/soak.sh

lint:
	@scripts/setup build test lint
	@scripts/fetch-for-tests
	$(CONFIGURE) -DSONDE_TESTS=ON
	scripts/lint $(BUILD)

bench: all
	@scripts/setup bench
	bench/run

bench-tune: all
	@scripts/setup bench
	bench/tune --sonde $(BUILD)/bin/sonde $(TUNE_FLAGS)

install: all
	cmake --install $(BUILD) --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

deb: all
	@scripts/setup pack
	cd $(BUILD) && cpack

dist:
	@scripts/setup build
	$(CONFIGURE)
	$(COMPILE) --target dist

clean:
	rm -rf $(BUILD)
