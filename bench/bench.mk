# make bench [DOCS=1]    prints every figure; DOCS=1 puts them in docs/performance.md and budgets.csv
# make bench-device [DOCS=1]    make bench-host [DOCS=1]    the same for one half
# make test-budgets      fails if a device figure has grown beyond budgets.csv

.PHONY: bench bench-device bench-host test-budgets
DEVICE_INPUTS := build/uhmm build/bench/typed.a \
	$(foreach variant,any sized,$(foreach board,m4f m0,build/$(variant)/$($(board).target).a))
REPORT = $(PYTHON) bench/report.py --states "$(sized.states)" $(if $(DOCS),--write)

# The host is timed last, and alone.
bench: setup
	@$(MAKE) -s -j$(JOBS) bench-device
	@$(MAKE) -s bench-host

bench-device: $(DEVICE_INPUTS) $(VENV)
	@$(REPORT) device

bench-host: build/uhmm build/libuhmm.so build/bench/host_scores.so $(VENV)
	@$(CARGO) build --quiet --locked --release --manifest-path bench/bio/Cargo.toml --target-dir target/bio
	@OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(REPORT) host

test-budgets: $(DEVICE_INPUTS) build/any/host.a $(VENV)
	@$(PYTHON) bench/budgets.py
	@bench/vectors.sh build/any/host.a

build/bench/host_scores.so: bench/host_scores.c build/any/host.a
	@mkdir -p $(@D)
	@$(CC) -O2 -shared -fPIC -Iinclude $(WARNINGS) $^ -o $@

build/bench/typed.a: build/uhmm $(VENV) FORCE
	@$(PYTHON) bench/export_rust.py
	@PACKAGE=uhmm-bench-typed FEATURES=exported PLAIN=1 packaging/build-archive $(m4f.target) $@
