# The C tests again, built and run in the other ways that callers build and run theirs.

# $(call way,name,board,tests,compiler flags,runner) defines test-callers-NAME.
define way
.PHONY: test-callers-$1
test-callers: test-callers-$1
test-callers-$1: $(addprefix build/callers/$1/,$3)
	@for test in $$^; do printf '%s' "$$$$test: "; $(RUN) $2 $5 $$$$test || exit; done
build/callers/$1/%: tests/c/%.c build/any/$($2.target).a $(HEADERS) $(filter %.a %.c,$4)
	@mkdir -p $$(@D)
	@$($2.cc) -std=c99 $(PROGRAM_FLAGS) $$< build/any/$($2.target).a $4 $($2.link) -lm -o $$@
endef

# Cargo's static libraries have a stack note that newlib lacks, and the linker warns of the mix.
NEIGHBOUR := tests/neighbour/call.c build/callers/neighbour.a -z noexecstack
build/callers/neighbour.a: tests/neighbour/lib.rs
	@mkdir -p $(@D)
	@env -u MAKEFLAGS -u MFLAGS rustc --edition 2024 --crate-type staticlib -Cpanic=abort -O -Dwarnings --target $(m4f.target) $< -o $@

$(eval $(call way,sanitizers,host,$(C_TESTS),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all))
$(eval $(call way,valgrind,host,$(C_TESTS),-gdwarf-4,valgrind --quiet --error-exitcode=1))
$(eval $(call way,short-enums,host,$(C_TESTS),-fshort-enums))
$(eval $(call way,lto,m4f,$(C_TESTS),-flto))
$(eval $(call way,fast-math,m4f,$(C_TESTS),-ffast-math))
$(eval $(call way,fast-math-host,host,$(C_TESTS),-ffast-math))
$(eval $(call way,flush-to-zero,m4f,$(C_TESTS),tests/c/flush_to_zero.c))
$(eval $(call way,neighbour,m4f,published,$(NEIGHBOUR)))
$(eval $(call way,interrupt-m4f,m4f,interrupt))
$(eval $(call way,interrupt-m0,m0,interrupt))

.PHONY: test-flushed-bits
test-bits: test-flushed-bits
test-flushed-bits: build/callers/flush-to-zero/bits build/any/host/tests/c/bits
	@$(RUN) m4f $< > $<.txt && test -s $<.txt && $(word 2,$^) | diff - $<.txt && echo "bits/flush-to-zero: the same"
