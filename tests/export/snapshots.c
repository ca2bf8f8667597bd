/* pump.h is updatable, and retrained.h has the model of retrained.uhmm. It prints only what goes wrong. */
#undef _DEFAULT_SOURCE
#include "field.h"
#include "pump.h"
#include "retrained.h"
#include <signal.h>
#include <sys/time.h>

#define CHECK(condition) EXPECT("snapshots", condition)

static const float high[] = {2, -980}, vague[] = {1, -245};
static float beliefs[2][PUMP_STATES];
static volatile sig_atomic_t interrupts, mixed;

/* A push must see one model or the other. */
static void interrupt(int number)
{
    struct pump_filter filter;
    (void)number;
    memset(&filter, 0, sizeof filter);
    pump_filter_push(&filter, vague);
    if (memcmp(filter.belief, beliefs[0], sizeof filter.belief) && memcmp(filter.belief, beliefs[1], sizeof filter.belief)) {
        mixed = 1;
    }
    interrupts = interrupts + 1;
}

int main(void)
{
    static uint32_t image[PUMP_IMAGE_WORDS], other[PUMP_IMAGE_WORDS];
    static struct pump_filter filter, first;
    static struct retrained_filter fresh, restored;
    static struct pump_learner learner;
    const size_t size = read_image(FOLDER "/retrained.uhmm", image, sizeof image);

    CHECK(!pump_filter_push(&first, vague) && !pump_filter_push(&filter, high) && pump_filter_state(&filter) == 2);
    memcpy(&restored, &filter, sizeof restored);
    CHECK(retrained_filter_state(&restored) == retrained_filter_state(&fresh));
    CHECK(!retrained_filter_push(&restored, vague) && !retrained_filter_push(&fresh, vague));
    CHECK(!memcmp(&restored, &fresh, sizeof fresh));

    CHECK(pump_learner_commit(&learner, other) == UHMM_ERROR_EMPTY);
    CHECK(!pump_learner_push(&learner, high, UHMM_MISSING) && pump_learner_commit(&learner, other) == UHMM_ERROR_EMPTY);
    CHECK(pump_learner_push(&learner, high, PUMP_STATES) == UHMM_ERROR_STATE);
    CHECK(!pump_learner_push(&learner, high, 2) && !pump_learner_commit(&learner, other) && !pump_check(other, sizeof other));

    CHECK(PUMP_ALARM == 9.5f && pump_use(image, size) == UHMM_OK && PUMP_ALARM == 12.25f);
    CHECK(pump_use(other, read_image(FOLDER "/other.uhmm", other, sizeof other)) == UHMM_ERROR_UNSUITABLE);
    CHECK(!pump_filter_push(&filter, vague) && !memcmp(&filter, &fresh, sizeof fresh));
    CHECK(pump_learner_commit(&learner, other) == UHMM_ERROR_EMPTY);
    CHECK(!pump_learner_push(&learner, high, 2) && pump_learner_commit(&learner, image) == UHMM_ERROR_POINTER);

    const struct itimerval often = {{0, 200}, {0, 200}};
    memcpy(beliefs[0], first.belief, sizeof first.belief);
    memcpy(beliefs[1], fresh.belief, sizeof fresh.belief);
    signal(SIGALRM, interrupt);
    setitimer(ITIMER_REAL, &often, NULL);
    while (interrupts < 500) CHECK(!pump_use(image, size) && !pump_use(NULL, 0));
    CHECK(!mixed && PUMP_ALARM == 9.5f);
    return 0;
}
