# What `uhmm export` writes, compiled and run.

# The gesture bank learns from the recordings in UHMM_DATA, or else from made-up ones.
GESTURES := build/gestures
GESTURE_LOGS := $(if $(UHMM_DATA),$(UHMM_DATA)/gestures,$(GESTURES)/made-up)

$(GESTURES)/made-up/%.csv: ffi-examples/gestures.awk
	@mkdir -p $(@D)
	@awk -v seed=$(if $(filter train,$*),1,2) -f $< > $@

# This changes only when the choice of logs does.
$(GESTURES)/logs.txt: FORCE
	@mkdir -p $(@D)
	@echo '$(GESTURE_LOGS)' | cmp -s - $@ || echo '$(GESTURE_LOGS)' > $@

$(GESTURES)/bank.json: $(GESTURE_LOGS)/train.csv $(GESTURES)/logs.txt build/uhmm
	@build/uhmm train $< --class letter --sequence recording --states 8 --left-right \
		--emission codebook --symbols 32 -o $@ 2> $(@D)/train.txt || { cat $(@D)/train.txt >&2; exit 1; }

$(GESTURES)/gestures.h: $(GESTURES)/bank.json build/uhmm
	@build/uhmm export $< --self-test -o $@

# The header reaches the rule for programs as a second source file that includes it.
$(GESTURES)/second.c: $(GESTURES)/gestures.h
	@echo '#include "gestures.h"' > $@

GESTURE_PROGRAMS := $(BOARDS:%=build/any/%/ffi-examples/gestures)
$(GESTURE_PROGRAMS): EXTRA_FLAGS := -I$(GESTURES)
$(GESTURE_PROGRAMS): $(GESTURES)/second.c

# Likewise the spotter.
HAND := build/hand
HAND_LOGS := $(if $(UHMM_DATA),$(UHMM_DATA)/hand,$(HAND)/made-up)

$(HAND)/made-up/%.csv: ffi-examples/hand.awk
	@mkdir -p $(@D)
	@awk -v seed=$(if $(filter train,$*),1,2) -f $< > $@

$(HAND)/hand.json: $(HAND_LOGS)/train.csv $(GESTURES)/logs.txt build/uhmm
	@mkdir -p $(@D)
	@build/uhmm train $< --class gesture --background none --states 8 --left-right -o $@ \
		2> $(@D)/train.txt || { cat $(@D)/train.txt >&2; exit 1; }

$(HAND)/hand.h: $(HAND)/hand.json build/uhmm
	@build/uhmm export $< -o $@

$(HAND)/second.c: $(HAND)/hand.h
	@echo '#include "hand.h"' > $@

HAND_PROGRAMS := $(BOARDS:%=build/any/%/ffi-examples/hand)
$(HAND_PROGRAMS): EXTRA_FLAGS := -I$(HAND)
$(HAND_PROGRAMS): $(HAND)/second.c

# Likewise the model of a wearer's activities, in floats and in fixed point. A few wearers are enough for a test.
ACTIVITY := build/activity
ACTIVITY_LOGS := $(if $(UHMM_DATA),$(UHMM_DATA)/activity,$(ACTIVITY)/made-up)
ACTIVITY_ROWS ?= 40000

$(ACTIVITY)/made-up/%.csv: ffi-examples/activity.awk
	@mkdir -p $(@D)
	@awk -v seed=$(if $(filter train,$*),1,2) -f $< > $@

$(ACTIVITY)/activity.json: $(ACTIVITY_LOGS)/train.csv $(GESTURES)/logs.txt build/uhmm
	@mkdir -p $(@D)
	@head -n $(ACTIVITY_ROWS) $< | build/uhmm train - --state activity --sequence person -o $@ \
		2> $(@D)/train.txt || { cat $(@D)/train.txt >&2; exit 1; }

$(ACTIVITY)/%/second.c: $(ACTIVITY)/activity.json build/uhmm
	@mkdir -p $(@D)
	@build/uhmm export $< $(if $(filter m0,$*),--fixed-point) -o $(@D)/activity.h 2> /dev/null
	@echo '#include "activity.h"' > $@

$(foreach b,$(BOARDS),$(eval build/any/$b/ffi-examples/activity: EXTRA_FLAGS := -I$(ACTIVITY)/$b) \
	$(eval build/any/$b/ffi-examples/activity: $(ACTIVITY)/$b/second.c))

$(ACTIVITY)/updatable/second.c: $(ACTIVITY)/activity.json build/uhmm
	@mkdir -p $(@D)
	@build/uhmm export $< --updatable -o $(@D)/activity.h
	@echo '#include "activity.h"' > $@

FIELD_PROGRAMS := $(BOARDS:%=build/any/%/ffi-examples/field)
$(FIELD_PROGRAMS): EXTRA_FLAGS := -I$(ACTIVITY)/updatable
$(FIELD_PROGRAMS): $(ACTIVITY)/updatable/second.c

.PHONY: test-export test-exported-source test-gestures test-hand test-activity test-field
test-field: build/any/m4f/ffi-examples/field $(ACTIVITY_LOGS)/test.csv
	@tests/firmware/field.sh build/uhmm $(ACTIVITY)/activity.json $(word 2,$^) $(RUN) m4f $<

test-activity: build/any/m4f/ffi-examples/activity build/any/m0/ffi-examples/activity $(ACTIVITY_LOGS)/test.csv
	@tests/firmware/activity.sh build/uhmm $(ACTIVITY)/activity.json $(word 3,$^) '' $(RUN) m4f $<
	@tests/firmware/activity.sh build/uhmm $(ACTIVITY)/activity.json $(word 3,$^) --fixed-point $(RUN) m0 $(word 2,$^)

test-hand: build/any/m4f/ffi-examples/hand $(HAND_LOGS)/test.csv
	tests/firmware/hand.sh build/uhmm $(HAND)/hand.json $(HAND_LOGS)/test.csv $(RUN) m4f $<

test-gestures: build/any/m4f/ffi-examples/gestures $(GESTURE_LOGS)/test.csv
	tests/firmware/gestures.sh build/uhmm $(GESTURES)/bank.json $(GESTURE_LOGS)/test.csv $(RUN) m4f $<

board_settings = CC='$(CC)' CXX='$(CXX)' UHMM_BOARDS='$(strip $1)' \
	$(foreach b,$1,$(foreach setting,cc link target,UHMM_$(subst -,_,$b)_$(setting)='$($b.$(setting))'))
EXPORT_BOARDS := host m4f m0 m0-large $(call slow,rv32)
test-export: test-exported-source test-gestures test-hand test-activity test-field
# Only the ignored tests: test-rust may be running the others, in the same folders.
test-exported-source: checked-programs $(foreach b,$(EXPORT_BOARDS),build/any/$($b.target).a)
	@$(call board_settings,$(EXPORT_BOARDS)) $(call checked,test) --test export -- --ignored --skip helium \
		$(if $(QUICK),--skip without_an_arm_fpu)
