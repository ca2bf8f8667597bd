# make bench [DOCS=1]    prints every figure; DOCS=1 puts them in docs/performance.md and budgets.csv
# make bench-device, bench-cores, bench-real or bench-host [DOCS=1]    the same for one part
# make test-budgets      fails if a device figure has grown beyond budgets.csv

.PHONY: bench bench-device bench-cores bench-real bench-host test-budgets
DEVICE_INPUTS := build/uhmm build/bench/typed.a \
	$(foreach variant,any sized,$(foreach board,m4f m0,build/$(variant)/$($(board).target).a))
REPORT = $(PYTHON) bench/report.py --states "$(sized.states)" $(if $(DOCS),--write)

# The host is timed last, and alone.
bench: setup
	@$(MAKE) -s -j$(JOBS) bench-device
	@$(MAKE) -s -j$(JOBS) bench-cores
	@$(MAKE) -s bench-real
	@$(MAKE) -s bench-host

bench-real: build/uhmm $(VENV)
	@$(if $(UHMM_DATA),$(REPORT) real,echo "skipped: the real jobs need UHMM_DATA")

bench-device: $(DEVICE_INPUTS) $(VENV)
	@$(REPORT) device

bench-cores: build/uhmm $(VENV) build/cmsisdsp build/any/$(m33-softfp.target).a \
		$(foreach variant,any few,$(foreach board,m33f m55,build/$(variant)/$($(board).target).a))
	@$(REPORT) cores

# Arm's own source package.
build/cmsisdsp: | $(VENV)
	@build/venv/bin/pip download --quiet --no-deps --no-binary cmsisdsp --dest build cmsisdsp==1.10.3
	@tar -xzf $@-1.10.3.tar.gz -C build && mv $@-1.10.3 $@

bench-host: build/uhmm build/python/uhmm build/libuhmm.so build/bench/host_scores.so $(VENV)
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
