# make lib [TARGET=triple] [STATES="4 8"] [FEATURES=micromath]   build/host or build/TARGET/libuhmm.a
# make demo [BOARD=m4f]    the dishonest casino, from C
# make run EXAMPLE=phage [BOARD=m4f] [ARGS=file]    a C program in ffi-examples
# make header              regenerate include/uhmm.h
# make install    make dist    make test    make test-all    make bench    make fuzz

BOARD := host
TARGET ?= $($(BOARD).target)
.DEFAULT_GOAL := lib
.PHONY: lib demo run header setup clean checked-programs release-command release-module FORCE
.SECONDARY:
.SECONDEXPANSION:
.DELETE_ON_ERROR:

include ffi-examples/board/boards.mk
$(if $($(BOARD).target),,$(error There is no board $(BOARD): see $(BOARD_DIR)/boards.mk))
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CARGO := env -u MAKEFLAGS -u MFLAGS cargo
RUN := $(BOARD_DIR)/run
WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Werror
# Apple's linker has its own names for these.
LINK_FLAGS := -Wl,--gc-sections,--fatal-warnings
ifeq ($(shell uname) $(BOARD),Darwin host)
LINK_FLAGS := -Wl,-dead_strip
endif
PROGRAM_FLAGS := -O2 -g -Iinclude -I$(BOARD_DIR) -ffp-contract=off -ffunction-sections -fdata-sections \
	$(LINK_FLAGS) $(WARNINGS)
HEADERS := $(wildcard include/* ffi-examples/*.h $(BOARD_DIR)/* tests/*/*.h bench/*.h)

lib:
	@STATES="$(STATES)" FEATURES="$(FEATURES)" packaging/build-archive $(TARGET) build/$(TARGET)/libuhmm.a
	@echo build/$(TARGET)/libuhmm.a

demo: EXAMPLE := casino
demo run:
	$(if $(wildcard ffi-examples/$(EXAMPLE).c),,$(error Set EXAMPLE to one of: $(basename $(notdir $(wildcard ffi-examples/*.c)))))
	@$(MAKE) -s build/any/$(BOARD)/ffi-examples/$(EXAMPLE)
	@$(RUN) $(BOARD) build/any/$(BOARD)/ffi-examples/$(EXAMPLE) $(ARGS)

header: build/uhmm.h
	cp $< include/uhmm.h

build/uhmm.h: FORCE
	@mkdir -p build
	@cp "$$($(CARGO) check --quiet --locked --features header --message-format json-render-diagnostics \
		| sed -n 's/.*"out_dir":"\(.*\/uhmm-[0-9a-f]*\/out\)".*/\1/p')/uhmm.h" $@

setup:
	@packaging/setup $(filter-out host,$(foreach board,$(BOARDS),$($(board).target)))

clean:
	rm -rf build target

# The project's own programs link variants of the library, apart from the one that `make lib` builds:
# build/VARIANT/BOARD/DIRECTORY/NAME is DIRECTORY/NAME.c with build/VARIANT/TARGET.a. Only `any` has
# the streams of exported models, which take the longest to compile.
BOARDS := host m4f m0 m0-large rv32
# Only `make test-dist` needs these, so `make setup` leaves their Rust targets out.
OTHER_BOARDS := m3 m4 m7f m7-softfp m23 m33 m33f m33-softfp m55 m55-nofp m85 rv32a rv32f
OTHER_HOSTS := aarch64 windows
VARIANTS := any sized few micromath
sized.states := 3 4 5 8 9 12 16
# As many as the Cortex-M55's board has room for.
few.states := 5 8 16
micromath.features := micromath

define variant_rules
build/$1/%.a: FORCE
	@STATES="$($1.states)" FEATURES="$($1.features)" GENERAL_ONLY=$(filter-out any,$1) packaging/build-archive $$* $$@
endef
define program_rules
build/$1/$2/%: %.c build/$1/$($2.target).a $(HEADERS)
	@mkdir -p $$(@D)
	@$($2.cc) -std=c99 $(PROGRAM_FLAGS) $$(EXTRA_FLAGS) $$(filter-out $(HEADERS),$$^) $($2.link) -lm -o $$@
endef
$(foreach variant,$(VARIANTS),$(eval $(call variant_rules,$(variant))) \
	$(foreach board,$(BOARDS) $(OTHER_BOARDS) $(OTHER_HOSTS),$(eval $(call program_rules,$(variant),$(board)))))

# What `make test` leaves to `make test-all`.
slow = $(if $(QUICK),,$1)

# With CHECKED=1, as in `make test`, the command has overflow checks, and is the one that Cargo's tests use.
CARGO_BUILDS = "$$(cd "$${CARGO_TARGET_DIR:-target}" && pwd)"
PROFILE_DIR = $(if $(CHECKED),debug,release)
checked = STATES="3 8" $(CARGO) $1 --quiet --locked --profile test --package uhmm-cli --package uhmm-trainer \
	--package uhmm-python $(call slow,--package uhmm-fuzz)
checked-programs:
	@$(call checked,build)
release-command:
	@$(CARGO) build --quiet --locked --release --package uhmm-cli
build/uhmm: $(if $(CHECKED),checked-programs,release-command)
	@mkdir -p build
	@ln -sf $(CARGO_BUILDS)/$(PROFILE_DIR)/uhmm $@

# The Python package, as links to its sources and to the module that Cargo builds.
release-module:
	@$(CARGO) build --quiet --locked --release --package uhmm-python
build/python/uhmm: $(if $(CHECKED),checked-programs,release-module)
	@rm -rf $@ && mkdir -p $@ && ln -s "$(CURDIR)"/python/uhmm/*.py $@
	@ln -s $(CARGO_BUILDS)/$(PROFILE_DIR)/lib_native.so $@/_native.abi3.so

# Python, with hmmlearn to compare with. It calls the host archive through a shared object.
VENV := build/venv/installed
PYTHON := UHMM_LIBRARY="$(CURDIR)/build/libuhmm.so" PYTHONPATH=tests/python:build/python build/venv/bin/python -B
$(VENV): tests/python/requirements.txt
	@echo "Installing into build/venv:" $$(cat $<)
	@python3 -m venv build/venv && build/venv/bin/pip install --quiet --requirement $< && touch $@
build/libuhmm.so: build/any/host.a
	@$(CC) -shared -Wl,--whole-archive $< -Wl,--no-whole-archive -o $@

-include packaging/packaging.mk tests/tests.mk bench/bench.mk tests/fuzz/fuzz.mk
