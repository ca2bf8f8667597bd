# make fuzz [FUZZ=csv] [FUZZ_SECONDS=600]    searches for faults, and keeps its corpus in build/fuzz
# make test-fuzz                             runs the seeds, and inputs that are the same on every machine
# RUSTC_BOOTSTRAP=1 make fuzz FUZZ_FLAGS=-Zsanitizer=address    with AddressSanitizer
#
# tests/fuzz/NAME/main.rs is a target. Beside it may be `seeds/`, where an input that finds a fault
# belongs, and a `dictionary`. To repeat a fault, give its file to the program in build/fuzz.

FUZZ ?= $(notdir $(patsubst %/main.rs,%,$(wildcard tests/fuzz/*/main.rs)))
FUZZ_SECONDS ?= 600
# Random bytes are already valid calls, and with this many paths the default schedule takes most of the time.
c_api.options := -max_len=400 -len_control=0 -entropic=0
# A few bytes choose an image and each change to it.
image.options := -max_len=64
# The reader reports on each input. A fault's own message shows when it is repeated.
csv.options := -close_fd_mask=2
.PHONY: fuzz fuzz-programs test-fuzz

FUZZ_HOST = $(shell rustc --print host-tuple)
COVERAGE := -Cpasses=sancov-module $(addprefix -Cllvm-args=-sanitizer-coverage-, \
	level=4 inline-8bit-counters pc-table trace-compares)
# Naming the target keeps the flags from build scripts.
fuzz-programs:
	@RUSTFLAGS="$(COVERAGE) $(FUZZ_FLAGS)" $(CARGO) build --quiet --locked --profile fuzz --package uhmm-fuzz --features libfuzzer \
		$(FUZZ:%=--bin %) --target $(FUZZ_HOST) --target-dir build/fuzz

# $(call run_fuzzer,name,corpus,options)
run_fuzzer = mkdir -p $2 && build/fuzz/$(FUZZ_HOST)/fuzz/$1 -timeout=60 -artifact_prefix=build/fuzz/$1- \
	$(addprefix -dict=,$(wildcard tests/fuzz/$1/dictionary)) $($1.options) $3 $2 $(wildcard tests/fuzz/$1/seeds)

fuzz: fuzz-programs
	$(foreach name,$(FUZZ),$(call run_fuzzer,$(name),build/fuzz/corpus/$(name),-max_total_time=$(FUZZ_SECONDS))$(newline))

test-fuzz: checked-programs
	@mkdir -p build/fuzz
	@for name in $(FUZZ); do $(CARGO_BUILDS)/debug/$$name 2> build/fuzz/$$name.log \
		|| { tail -n 60 build/fuzz/$$name.log; exit 1; }; done
