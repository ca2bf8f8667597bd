# make install [PREFIX=/usr/local] [DESTDIR=] [TARGET="triple ..."]    make dist [XTENSA_TARGETS=]

.PHONY: install dist
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
DIST := uhmm-$(VERSION)
DIST_BOARDS := host m0 m4f rv32 $(OTHER_BOARDS)
DIST_TARGETS := $(sort avr-none $(foreach board,$(DIST_BOARDS),$($(board).target)))
XTENSA_TARGETS := $(foreach chip,esp32 esp32s2 esp32s3,xtensa-$(chip)-none-elf)
# A package has those too, where Espressif's Rust is installed and its binutils are on the PATH.
packed = $(DIST_TARGETS) $(shell packaging/add-rust-target $(XTENSA_TARGETS) 2>/dev/null && echo $(XTENSA_TARGETS))
staged = $(DESTDIR)$(PREFIX)

install: build/uhmm
	@install -d "$(staged)/bin" "$(staged)/include" "$(staged)/lib/cmake/uhmm" "$(staged)/share/doc/uhmm/docs"
	@for target in $(TARGET); do \
		$(MAKE) -s lib TARGET=$$target && directory="$(staged)/lib/$${target#host}" \
		&& install -d "$$directory/pkgconfig" && install -m 644 build/$$target/libuhmm.a "$$directory" \
		&& sed "s|@UP@|$$(test $$target = host || echo /..)|; s|@VERSION@|$(VERSION)|" packaging/cmake/uhmm.pc.in \
			> "$$directory/pkgconfig/uhmm.pc" || exit; done
	@install build/uhmm "$(staged)/bin"
	@install -m 644 include/* "$(staged)/include"
	@install -m 644 packaging/cmake/*.cmake packaging/cmake/target.c "$(staged)/lib/cmake/uhmm"
	@sed "s|@VERSION@|$(VERSION)|" packaging/cmake/uhmm-config-version.cmake.in > "$(staged)/lib/cmake/uhmm/uhmm-config-version.cmake"
	@install -m 644 LICENSE-* README.md CHANGELOG.md "$(staged)/share/doc/uhmm"
	@install -m 644 docs/* "$(staged)/share/doc/uhmm/docs"
	@cp -R ffi-examples include "$(staged)/share/doc/uhmm"
	@echo "Installed in $(staged)"

# Two runs of rustup at once would lose each other's records, so the targets come first.
dist:
	@packaging/add-rust-target $(filter-out host,$(subst +fpu,,$(subst +helium,,$(DIST_TARGETS))))
	@packaging/add-rust-target $(XTENSA_TARGETS) || echo "This package will have no archives for the ESP32, S2 and S3."
	@$(MAKE) -s -j$(JOBS) build/uhmm $(packed:%=build/any/%.a)
	@rm -rf build/dist build/$(DIST)-*
	@$(MAKE) -s install DESTDIR= PREFIX=build/dist/$(DIST) TARGET="$(packed)"
	@install -m 644 CMakeLists.txt project_include.cmake build/dist/$(DIST)
	@packaging/notices build/dist/$(DIST)/share/doc/uhmm
	@packaging/arduino/build build/dist/$(DIST) $(VERSION) build/dist/uhmm
	@python3 -m venv build/dist/venv
	@UHMM_DIST="$(CURDIR)/build/dist/$(DIST)" env -u MAKEFLAGS -u MFLAGS build/dist/venv/bin/pip wheel --quiet --no-deps \
		--config-settings build-args='--compatibility pypi' --wheel-dir build ./python
	@rm build/dist/$(DIST)/share/doc/uhmm/NOTICES-python.txt
	@tar -czf build/$(DIST).tar.gz -C build/dist $(DIST)
	@cd build/dist && python3 -m zipfile -c ../$(DIST)-arduino.zip uhmm
	@echo build/$(DIST).tar.gz build/$(DIST)-*
