# `make test-all` runs every test-* target, and each can be made on its own after `make setup`.
# `make test` sets QUICK, which leaves out what is in $(call slow,...): each needs another build of the core.

SUITES := lint rust header archives c bits examples readme callers export cpp cmake rust-users python $(call slow,budgets fuzz)
.PHONY: test test-all $(SUITES:%=test-%)
DEVICES := m4f m0 $(call slow,rv32)
# The boards with room for every function.
LARGE := host m4f m0-large $(call slow,rv32)
# Those that run the other variants. The host's own archive is specialised already.
SIZED := $(call slow,m4f m0-large)
ifdef UHMM_DATA
override UHMM_DATA := $(abspath $(UHMM_DATA))
export UHMM_DATA
endif

# The long jobs, in the order to start them. Make passes over a target whose inputs are still being built, and
# returns to it only after all the others. So each comes well after its inputs, or it would run last, and alone.
LONG_JOBS = checked-programs $(call archives,any,m4f host $(DEVICES)) $(VENV) $(call archives,sized micromath,$(SIZED)) \
	build/uhmm build/libuhmm.so build/python/uhmm test-rust test-exported-source $(call slow,build/bench/typed.a) \
	test-python test-cmake test-lint $(call slow,test-budgets) test-rust-users

test: setup
	@$(MAKE) --no-print-directory QUICK=1 suites
test-all: setup
	@$(MAKE) --no-print-directory suites

# Most of this run is compiling, which is quicker when each crate is one unit.
.PHONY: suites
suites:
	@CARGO_INCREMENTAL=0 CARGO_PROFILE_TEST_CODEGEN_UNITS=1 \
		$(MAKE) --no-print-directory -j$(JOBS) --output-sync=target CHECKED=1 $(LONG_JOBS) $(SUITES:%=test-%)
	@echo "All suites passed."

test-lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --quiet --locked --workspace --all-targets --features ffi,header,micromath -- -D warnings
	$(CARGO) clippy --quiet --locked --package uhmm-capi --package uhmm --target $(m4f.target) -- -D warnings
	RUSTDOCFLAGS=-Dwarnings $(CARGO) doc --quiet --locked --no-deps

# tests/image.rs instantiates every stream for every emission, and runs each briefly. Optimising it would take
# 40 s, to save 2. No profile can give one test a level of its own, so it is built apart.
OPTIMISED_TESTS := $(filter-out image,$(basename $(notdir $(wildcard tests/*.rs))))
test-rust: checked-programs
	$(call checked,test)
	$(CARGO) test --quiet --locked --lib $(OPTIMISED_TESTS:%=--test %)
	"$$($(CARGO) rustc --quiet --locked --profile test --test image --message-format json-render-diagnostics \
		-- -Copt-level=0 | sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')" --quiet
	$(CARGO) test --quiet --locked --doc
	$(call slow,$(CARGO) test --quiet --locked --features micromath --lib --test inference)

test-header: build/uhmm.h
	@diff include/uhmm.h build/uhmm.h || { echo "include/uhmm.h has drifted: run 'make header'"; exit 1; }
	$(CC) -std=c99 $(WARNINGS) -fsyntax-only -x c include/uhmm.h
	$(CXX) -std=c++11 $(WARNINGS) -fsyntax-only -x c++ include/uhmm.h

# $(call each,variants,boards,command) runs a command with $v and $b set to each pair.
define newline


endef
each = $(foreach v,$1,$(foreach b,$2,@$(call $3)$(newline)))
programs = $(foreach v,$1,$(foreach b,$2,$(addprefix build/$v/$b/,$3)))

check_archive = tests/firmware/archive.sh build/$v/$($b.target).a $($b.cc) \
	$(if $(filter rv32,$b),-march=rv32im)
archives = $(foreach v,$1,$(foreach b,$2,build/$v/$($b.target).a))
test-archives: $(call archives,any,host $(DEVICES)) $(call archives,sized micromath,$(SIZED))
	$(call each,any,host $(DEVICES),check_archive)
	$(call each,sized micromath,$(SIZED),check_archive)

TRAPPING := m4f m0-large
check_trap = $(RUN) $b build/$v/$b/tests/c/unaligned 2>&1 | grep -q 'processor fault'
C_TESTS := published edges streams training fixed glitches parts
run_c_tests = for test in $(C_TESTS); do printf '%s' "$$test/$v/$b: "; $(RUN) $b build/$v/$b/tests/c/$$test || exit; done
test-c: $(call programs,any,host $(DEVICES),$(C_TESTS:%=tests/c/%)) $(call programs,sized,$(SIZED),$(C_TESTS:%=tests/c/%)) \
		$(call programs,any,$(TRAPPING),tests/c/unaligned)
	$(call each,any,$(TRAPPING),check_trap)
	$(call each,any,host $(DEVICES),run_c_tests)
	$(call each,sized,$(SIZED),run_c_tests)

# With the C library's printing of floats, all the calls would not fit in the small board's flash.
build/%/m0/tests/c/bits: EXTRA_FLAGS := -DSMALL_RAM -Dprintf=iprintf -D_DEFAULT_SOURCE
# The small board prints only the first 54 lines. micromath has bits of its own.
check_bits = $(RUN) $b build/$v/$b/tests/c/bits > build/$v/$b/bits.txt && test -s build/$v/$b/bits.txt \
	&& $(if $(filter m0,$b),head -n 54,cat) build/$(if $(filter micromath,$v),$v/m4f,any/host)/bits.txt | diff - build/$v/$b/bits.txt \
	&& echo "bits/$v/$b: $$(cksum < build/$v/$b/bits.txt)"
test-bits: $(call programs,any,$(LARGE) m0,tests/c/bits) $(call programs,sized micromath,$(SIZED),tests/c/bits)
	$(call each,any,$(LARGE) m0,check_bits)
	$(call each,sized micromath,$(SIZED),check_bits)

# Each example's output on its built-in input is in tests/firmware/NAME.txt.
EXAMPLES := casino occupancy smoothing calibrate
run_examples = for name in $(EXAMPLES); do \
	$(RUN) $b build/$v/$b/ffi-examples/$$name | diff tests/firmware/$$name.txt - || exit; done
test-examples: $(call programs,any,host $(DEVICES),$(EXAMPLES:%=ffi-examples/%)) build/any/m4f/ffi-examples/phage
	$(call each,any,host $(DEVICES),run_examples)
	tests/firmware/phage.sh $(RUN) m4f build/any/m4f/ffi-examples/phage
	tests/firmware/occupancy.sh $(RUN) m0 build/any/m0/ffi-examples/occupancy

test-examples: test-office
.PHONY: test-office
test-office: build/uhmm build/any/$(m4f.target).a build/any/$(m0.target).a
	@tests/firmware/office_fixed.sh $< $(word 3,$^) '$(m0.cc) -std=c99 $(PROGRAM_FLAGS)' '$(m0.link)'
	@tests/firmware/office.sh $< $(m4f.cc) -std=c99 $(PROGRAM_FLAGS) -Iffi-examples tests/firmware/office.c \
		$(word 2,$^) $(m4f.link) -lm

test-readme: build/uhmm build/any/$(m4f.target).a
	tests/firmware/readme.sh "$(CURDIR)/build"

test-python: $(VENV) build/libuhmm.so build/uhmm build/python/uhmm
	build/venv/bin/ruff check --quiet --no-cache .
	build/venv/bin/ruff format --quiet --no-cache --check .
	build/venv/bin/mypy --config-file tests/python/pyproject.toml --no-error-summary python/uhmm python/backend.py tests/python/binding.py packaging/arduino/pick.py $(wildcard bench/*.py)
	UHMM_COMMAND="$(CURDIR)/build/uhmm" $(PYTHON) -m pytest --quiet -c tests/python/pyproject.toml tests/python python/tests

include tests/export.mk tests/cpp.mk tests/rust.mk tests/callers.mk tests/packaging.mk
