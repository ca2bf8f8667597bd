# uhmm as other builds take it in. `make test-dist` builds for every target and on the oldest Rust, and
# takes the last commit as a git URL, so it is a check before a release and not part of `make test`.

RELEASE_CHECKS := test-dist-archive test-dist-flags test-dist-git test-dist-oldest-rust
.PHONY: test-dist $(RELEASE_CHECKS)
project = tests/cmake/project.sh $1 '$($1.cc)' '$($1.link)'

test-cmake: build/uhmm
	@tests/cmake/configure.sh
	@$(call project,m0) -DFROM_DIRECTORY=uhmm -DUHMM_COMMAND="$(CURDIR)/build/uhmm"

test-dist: setup
	@$(MAKE) --no-print-directory -j1 $(RELEASE_CHECKS)
	@echo "The release checks passed."

UNPACKED := $(CURDIR)/build/unpacked/$(DIST)
WITHOUT_RUST := env PATH=/usr/bin:/bin
from_dist = $(WITHOUT_RUST) $(call project,$b) -Duhmm_DIR="$(UNPACKED)/lib/cmake/uhmm"
# $(call with_pkg_config,board,directory of its archive)
with_pkg_config = $($1.cc) ffi-examples/casino.c $($1.link) -o build/unpacked/casino \
	$$(PKG_CONFIG_PATH=build/unpacked/$(DIST)/$2/pkgconfig pkg-config --cflags --libs uhmm) \
	&& $(RUN) $1 build/unpacked/casino | diff tests/firmware/casino.txt -
test-dist-archive: dist $(call programs,any,host $(OTHER_BOARDS),tests/c/bits)
	@rm -rf build/unpacked && mkdir build/unpacked && tar -xzf build/$(DIST).tar.gz -C build/unpacked
	@$(WITHOUT_RUST) sh -c '! command -v cargo'
	$(call each,any,$(DIST_BOARDS),from_dist)
	$(call each,any,host $(OTHER_BOARDS),check_bits)
	@$(call with_pkg_config,host,lib)
	@$(call with_pkg_config,m4f,lib/$(m4f.target))
	@$(WITHOUT_RUST) tests/docs/integration.sh "$(UNPACKED)" '$(m4f.cc)' '$(m4f.link)'

# An archive built with other flags must not be mistaken for the usual one afterwards.
test-dist-flags: build/any/$(m0.target).a
	@RUSTFLAGS=-Copt-level=s packaging/build-archive $(m0.target) build/flags/other.a
	@packaging/build-archive $(m0.target) build/flags/usual.a
	@! cmp -s $< build/flags/other.a && cmp $< build/flags/usual.a

GIT_URL := file://$(CURDIR)
test-dist-git: COMMIT = $(shell git rev-parse HEAD)
test-dist-git: build/uhmm
	@$(call project,host) -GNinja -DFROM_GIT="$(GIT_URL)" -DCOMMIT=$(COMMIT)
	@env -u MAKEFLAGS -u MFLAGS tests/rust-user/run "$(RUST_USERS)/git" "$(GIT_URL)" $(COMMIT)
	@$(CARGO) install --quiet --locked --debug --force --git "$(GIT_URL)" --rev $(COMMIT) uhmm-cli \
		--root build/installed --target-dir "$(RUST_USERS)/git"
	@build/installed/bin/uhmm train ffi-examples/pump.csv --observe current,vibration --state state -o build/installed/pump.json
	@build/installed/bin/uhmm export build/installed/pump.json -o build/installed/pump.h
	@build/uhmm export ffi-examples/unit-test/pump.json -o build/pump.h && diff build/pump.h build/installed/pump.h

# That an archive cannot panic rests on the optimiser, so it is proved again for this version.
OLDEST_RUST := $(shell sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
oldest = CARGO_TARGET_DIR="$(RUST_USERS)/oldest" "$(CURDIR)/packaging/with-rust" $(OLDEST_RUST)
build/oldest/%.a: FORCE
	@$(oldest) packaging/build-archive $* $@
$(foreach board,host m4f,$(eval $(call program_rules,oldest,$(board))))
same_bits = $(RUN) $b build/$v/$b/tests/c/bits > build/$v/$b/bits.txt && diff build/any/host/bits.txt build/$v/$b/bits.txt
test-dist-oldest-rust: $(call programs,oldest,host m4f,tests/c/bits) build/any/host/tests/c/bits
	$(call each,any,host,check_bits)
	$(call each,oldest,host m4f,check_archive)
	$(call each,oldest,host m4f,same_bits)
	@$(oldest) $(CARGO) check --quiet --locked --package uhmm-cli --package uhmm --features uhmm/defmt,uhmm/micromath
	@cd tests/rust-firmware && $(oldest) $(CARGO) run --quiet --locked --release | diff expected.txt -
