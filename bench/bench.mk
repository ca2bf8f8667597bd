# `make bench` measures everything. `make test-budgets`, part of `make test`, holds what repeats
# exactly to its budget. Each measurement is a CSV file of job, model, states and figure.

.PHONY: bench test-budgets
RESULTS := $(addprefix build/results/,$(addsuffix .csv, \
	any-m4f-textbook any-m4f-batch sized-m4f-batch any-m4f-typed any-m4f-gaussian \
	any-m4f-stream sized-m4f-stream any-m4f-stack flash \
	$(foreach board,m0-large rv32,any-$(board)-textbook any-$(board)-fixed sized-$(board)-fixed)))

# The host is timed last, and alone.
bench: setup $(VENV)
	@$(MAKE) -s -j$(JOBS) $(RESULTS) build/libuhmm.so
	@$(CARGO) build --quiet --locked --release --manifest-path bench/bio/Cargo.toml --target-dir target/bio
	@$(PYTHON) bench/host.py target/bio/release/libuhmm_bench_bio.so > build/results/host.csv
	@$(PYTHON) bench/report.py build/results $(if $(DOCS),--docs docs/performance.md)

test-budgets: $(RESULTS) $(VENV) build/any/host.a
	@$(PYTHON) bench/report.py build/results --check
	@bench/vectors.sh build/any/host.a

# build/results/VARIANT-BOARD-PROGRAM.csv is the output of bench/PROGRAM.c.
define result_rules
build/results/$1-$2-%.csv: build/$1/$2/bench/%
	@mkdir -p $$(@D)
	@$(RUN) $2 $$< > $$@
endef
$(foreach variant,any sized,$(foreach board,m4f m0-large rv32,$(eval $(call result_rules,$(variant),$(board)))))

build/results/flash.csv: bench/flash.sh FORCE
	@mkdir -p $(@D)
	@bench/flash.sh $(m4f.target) $(m4f.cc) > $@

# The baselines get the compiler's defaults, fused multiply-add included.
build/baselines/%.o: bench/baselines.c bench/baselines.h
	@mkdir -p $(@D)
	@$($(*D).cc) $(filter --specs=picolibc%,$($(*D).link)) -$(*F) $(WARNINGS) -DBASELINES=baselines_$(*F) -c $< -o $@
$(foreach board,m4f m0-large rv32,$(eval \
	build/any/$(board)/bench/textbook: build/baselines/$(board)/O2.o build/baselines/$(board)/O3.o))

build/typed.a: FORCE
	@PACKAGE=uhmm-bench-typed PLAIN=1 packaging/build-archive $(m4f.target) $@
build/any/m4f/bench/typed: build/typed.a
