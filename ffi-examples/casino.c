/* The dishonest casino: which rolls came from the loaded die? Runs on the host and as firmware. */
#include <stdio.h>
#include <uhmm.h>

enum { STATES = 2, FACES = 6, ROLLS = 72 };

static const float start[STATES] = {0.5f, 0.5f};
static const float transition[STATES * STATES] = {
    0.95f, 0.05f, /* The fair die is swapped once in 20 rolls, */
    0.10f, 0.90f, /* and the loaded one once in 10. */
};
static const float emission[STATES * FACES] = {
    1.f / 6, 1.f / 6, 1.f / 6, 1.f / 6, 1.f / 6, 1.f / 6,
    0.1f,    0.1f,    0.1f,    0.1f,    0.1f,    0.5f,
};
static const char faces[ROLLS + 1] =
    "241532614352143526663666516666266315243142531452314626666636656666421352";

int main(void)
{
    static uint8_t storage[UHMM_MODEL_BYTES(STATES, FACES)];
    static uint8_t work[UHMM_VITERBI_BYTES(STATES, ROLLS)];
    uint8_t rolls[ROLLS], dice[ROLLS];
    uhmm_model model;
    float log_prob;

    for (int t = 0; t < ROLLS; t++) {
        rolls[t] = (uint8_t)(faces[t] - '1');
    }

    uhmm_status status =
        uhmm_model_init(&model, STATES, FACES, start, transition, emission, storage, sizeof storage);
    if (status == UHMM_OK) {
        status = uhmm_viterbi(&model, rolls, ROLLS, work, sizeof work, dice, &log_prob);
    }
    if (status != UHMM_OK) {
        printf("uhmm: %s\n", uhmm_status_message(status));
        return 1;
    }

    printf("rolls %s\ndice  ", faces);
    for (int t = 0; t < ROLLS; t++) {
        putchar(dice[t] ? 'L' : 'F');
    }
    printf("\nF is the fair die, and L the loaded one.\nlog-probability %.3f\n", (double)log_prob);
    return 0;
}
