# uhmm as other builds take it in. `make test-dist` builds for every target and on the oldest Rust, and
# takes the last commit as a git URL, so it is a check before a release and not part of `make test`.

RELEASE_CHECKS := $(addprefix test-dist-,wheel pip-git archive clang avr arduino platformio esp-idf xtensa pico softfp helium hosts macos flags git oldest-rust crates limit)
.PHONY: test-dist unpacked $(RELEASE_CHECKS)
project = tests/cmake/project.sh $1 '$($1.cc)' '$($1.link)'

test-cmake: build/uhmm
	@tests/cmake/configure.sh
	@$(call slow,$(call project,m0) -DFROM_DIRECTORY=uhmm -DUHMM_COMMAND="$(CURDIR)/build/uhmm")

test-dist: setup
	@tests/dist/setup
	@packaging/add-rust-target $(foreach board,$(OTHER_HOSTS),$($(board).target)) aarch64-apple-darwin
	@$(oldest) packaging/add-rust-target $(m4f.target)
	@$(MAKE) --no-print-directory unpacked
	@$(MAKE) --no-print-directory -j$(JOBS) --output-sync=target $(RELEASE_CHECKS)
	@echo "The release checks passed."

UNPACKED := $(CURDIR)/build/unpacked/$(DIST)
LIBRARY := $(CURDIR)/build/unpacked/uhmm
WITHOUT_RUST := env PATH=/usr/bin:/bin
unpacked: dist
	@rm -rf build/unpacked && mkdir build/unpacked && tar -xzf build/$(DIST).tar.gz -C build/unpacked
	@python3 -m zipfile -e build/$(DIST)-arduino.zip build/unpacked

from_dist = $(WITHOUT_RUST) $(call project,$b) -Duhmm_DIR="$(UNPACKED)/lib/cmake/uhmm"
# $(call with_pkg_config,board,directory of its archive)
with_pkg_config = $($1.cc) ffi-examples/casino.c $($1.link) -o build/unpacked/casino \
	$$(PKG_CONFIG_PATH=build/unpacked/$(DIST)/$2/pkgconfig pkg-config --cflags --libs uhmm) \
	&& $(RUN) $1 build/unpacked/casino | diff tests/firmware/casino.txt -
test-dist-archive: $(call programs,any,host $(OTHER_BOARDS),tests/c/bits)
	@for part in firmware command; do grep -q 'Sun Microsystems, Inc' "$(UNPACKED)/share/doc/uhmm/NOTICES-$$part.txt" || exit; done
	$(call each,any,m3 m4 m7-softfp m33 m33f m33-softfp m55 rv32f,check_archive)
	@$(WITHOUT_RUST) sh -c '! command -v cargo'
	$(call each,any,$(DIST_BOARDS),from_dist)
	$(call each,any,host $(OTHER_BOARDS),check_bits)
	@$(call with_pkg_config,host,lib)
	@$(call with_pkg_config,m4f,lib/$(m4f.target))
	@$(WITHOUT_RUST) tests/docs/integration.sh "$(UNPACKED)" '$(m4f.cc)' '$(m4f.link)'

m23.clang := arm-none-eabi '-mcpu=cortex-m23 -mfloat-abi=soft'
m33-softfp.clang := arm-none-eabi '-mcpu=cortex-m33 -mfloat-abi=softfp'
m55.clang := arm-none-eabi '-mcpu=cortex-m55 -mfloat-abi=hard'
m55-nofp.clang := arm-none-eabi '-mcpu=cortex-m55+nofp -mfloat-abi=softfp'
rv32a.clang := riscv32-unknown-elf '-march=rv32imac -mabi=ilp32'
described = $b $($b.target) '$($b.cc)' '$($b.link)'
with_clang = $(WITHOUT_RUST) tests/dist/clang.sh "$(UNPACKED)" $(described) $($b.clang)
test-dist-clang:
	$(call each,any,m23 m33-softfp m55 m55-nofp rv32a,with_clang)

test-dist-avr:
	@$(WITHOUT_RUST) tests/dist/avr.sh "$(UNPACKED)"

test-dist-arduino:
	@$(WITHOUT_RUST) tests/dist/arduino.sh "$(LIBRARY)" '$(m4f.link)'
	@python3 tests/dist/arduino_boards.py "$(LIBRARY)"

with_platformio = $(WITHOUT_RUST) tests/dist/platformio.sh "$(LIBRARY)" $(described)
test-dist-platformio:
	$(call each,any,m0 m4f m33-softfp,with_platformio)

rv32.chip := esp32c3
rv32a.chip := esp32c6
rv32f.chip := esp32p4
host.chip := linux
idf_package = $(WITHOUT_RUST) tests/dist/esp-idf.sh "$(UNPACKED)" $($b.chip) $(described)
idf_source = tests/dist/esp-idf.sh "$(CURDIR)" $($b.chip) $(described) -DUHMM_COMMAND="$(CURDIR)/build/uhmm"
test-dist-esp-idf: build/uhmm
	$(call each,any,rv32 rv32a rv32f host,idf_package)
	$(call each,any,rv32 rv32f,idf_source)

test-dist-xtensa:
	@tests/dist/xtensa.sh "$(UNPACKED)" '$(rv32.cc)' '$(rv32.link)'

test-dist-limit:
	@tests/dist/limit.sh

PUBLISHED := uhmm uhmm-cli uhmm-logs uhmm-trainer
test-dist-crates:
	@for crate in $(PUBLISHED); do \
		test "$$($(CARGO) package --quiet --list --allow-dirty --package $$crate | grep -cxE 'LICENSE-(APACHE|MIT)|README.md')" = 3 \
		|| { echo "$$crate lacks a licence or its README"; exit 1; }; done

test-dist-pico:
	@tests/dist/pico.sh "$(UNPACKED)"

test-dist-softfp: build/uhmm $(VENV) $(call archives,any,m33f m33-softfp)
	@$(PYTHON) bench/cores.py

# Helium's kernels are for known sizes too, so they meet every size of exported model.
test-dist-helium: checked-programs $(call archives,any,host m55) $(call programs,few,m55,tests/c/bits) \
		$(call programs,any,m55,$(C_TESTS:%=tests/c/%)) test-dist-archive
	$(call each,any,m55,run_c_tests)
	$(call each,few,m55,check_bits)
	@$(call board_settings,host m55) $(call checked,test) --test export helium -- --include-ignored

aarch64.system := Linux
windows.system := Windows
run_demo = env -u MAKEFLAGS -u MFLAGS $(MAKE) -s demo BOARD=$b | diff tests/firmware/casino.txt -
as_host = tests/dist/host.sh $b $($b.target) $($b.cc) $($b.system)
test-dist-hosts: build/uhmm $(call programs,any,$(OTHER_HOSTS),tests/c/bits) test-dist-archive
	$(call each,any,$(OTHER_HOSTS),check_bits)
	$(call each,any,$(OTHER_HOSTS),run_demo)
	$(call each,any,$(OTHER_HOSTS),as_host)

test-dist-macos: build/uhmm build/any/host.a
	@tests/dist/macos.sh

# An archive built with other flags must not be mistaken for the usual one afterwards.
test-dist-flags: build/any/$(m0.target).a
	@RUSTFLAGS=-Copt-level=s packaging/build-archive $(m0.target) build/flags/other.a
	@packaging/build-archive $(m0.target) build/flags/usual.a
	@! cmp -s $< build/flags/other.a && cmp $< build/flags/usual.a

GIT_URL := file://$(CURDIR)
# $(call export_pump,command,directory)
export_pump = $1 train ffi-examples/pump.csv --observe current,vibration --state state -o $2/pump.json \
	&& $1 export $2/pump.json -o $2/pump.h
test-dist-git: COMMIT = $(shell git rev-parse HEAD)
test-dist-git: build/uhmm
	@$(call project,host) -GNinja -DFROM_GIT="$(GIT_URL)" -DCOMMIT=$(COMMIT)
	@env -u MAKEFLAGS -u MFLAGS tests/rust-user/run "$(RUST_USERS)/git" "$(GIT_URL)" $(COMMIT)
	@$(CARGO) install --quiet --locked --debug --force --git "$(GIT_URL)" --rev $(COMMIT) uhmm-cli \
		--root build/installed --target-dir "$(RUST_USERS)/git"
	@$(call export_pump,build/installed/bin/uhmm,build/installed) && $(call export_pump,build/uhmm,build)
	@diff build/pump.h build/installed/pump.h

in_python = tests/dist/python.sh "$(CURDIR)/build/venv/bin/python" $1 '$(m4f.cc)' '$(m4f.link)'
test-dist-wheel: $(VENV)
	@$(WITHOUT_RUST) $(call in_python,build/$(DIST)-*.whl)
	@python3 tests/dist/wheel_contents.py build/$(DIST)-*.whl "$(UNPACKED)"
test-dist-pip-git: $(VENV)
	@CARGO_TARGET_DIR="$(RUST_USERS)/pip" $(call in_python,"git+$(GIT_URL)#subdirectory=python")

# That an archive cannot panic rests on the optimiser, so it is proved again for this version.
OLDEST_RUST := $(shell sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
oldest = CARGO_TARGET_DIR="$(RUST_USERS)/oldest" "$(CURDIR)/packaging/with-rust" $(OLDEST_RUST)
build/oldest/%.a: FORCE
	@$(oldest) packaging/build-archive $* $@
$(foreach board,host m4f,$(eval $(call program_rules,oldest,$(board))))
same_bits = $(RUN) $b build/$v/$b/tests/c/bits > build/$v/$b/bits.txt && diff build/any/host/bits.txt build/$v/$b/bits.txt
test-dist-oldest-rust: $(call programs,oldest,host m4f,tests/c/bits) test-dist-archive
	$(call each,oldest,host m4f,check_archive)
	$(call each,oldest,host m4f,same_bits)
	@$(oldest) $(CARGO) check --quiet --locked --package uhmm-cli --package uhmm --features uhmm/defmt,uhmm/micromath
	@cd tests/rust-firmware && $(oldest) $(CARGO) run --quiet --locked --release | diff expected.txt -
