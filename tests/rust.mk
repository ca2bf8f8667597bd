# The crate as Rust programs use it: in firmware, with defmt, and from its package.

RUST_USERS := $(CURDIR)/build/rust-users
FIRMWARE_CARGO := cd tests/rust-firmware && CARGO_TARGET_DIR="$(RUST_USERS)/firmware" $(CARGO)
.PHONY: test-rust-users test-rust-firmware test-rust-package

test-rust-users: test-rust-firmware $(call slow,test-rust-package)

test-rust-firmware:
	@mkdir -p "$(RUST_USERS)"
	$(FIRMWARE_CARGO) fmt --check
	$(FIRMWARE_CARGO) clippy --quiet --locked --release -- -D warnings
	$(FIRMWARE_CARGO) run --quiet --locked --release > "$(RUST_USERS)/firmware.txt"
	diff tests/rust-firmware/expected.txt "$(RUST_USERS)/firmware.txt"

# The two uses of defmt share a directory, so that its macros are compiled once.
test-rust-package:
	rustfmt --check --edition 2024 tests/rust-user/src/main.rs
	$(CARGO) clippy --quiet --locked --features defmt --target $(m4f.target) \
		--target-dir "$(RUST_USERS)/package" -- -D warnings
	env -u MAKEFLAGS -u MFLAGS tests/rust-user/run "$(RUST_USERS)/package"
