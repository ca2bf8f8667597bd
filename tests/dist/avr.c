/* Prints a hash of what the streams of m.h make of a READING of `a` and `b`. On an AVR it also checks the
   limits of a 16-bit size_t. */
#include "m.h"

#define CHECK(condition) ((condition) ? (void)0 : say("failed: " #condition "\n"))

#ifdef __AVR__
#include <avr/interrupt.h>
#include <avr/sleep.h>

static void say(const char *text)
{
    for (UCSR0B = _BV(TXEN0); *text; UDR0 = (uint8_t)*text++) {
        loop_until_bit_is_set(UCSR0A, UDRE0);
    }
}

static void check_limits_and_stop(void)
{
static const float one[] = {1};
    static uint8_t storage[UHMM_MODEL_BYTES(1, 1)], work[UHMM_VITERBI_BYTES(1, 2)];
    uhmm_model model;
    uhmm_decoder decoder;
    uint8_t symbols[2] = {0}, path[2];
    float log_prob = 1;
    /* In 16 bits, each of these would wrap to a small number. */
    CHECK(UHMM_VITERBI_BYTES(16, 4096) == SIZE_MAX && UHMM_POSTERIORS_BYTES(4, 4096) == SIZE_MAX);
    CHECK(UHMM_MODEL_BYTES(128, 0) == SIZE_MAX && UHMM_DECODER_BYTES(32, 2048) == SIZE_MAX);
    CHECK(uhmm_model_init(&model, UHMM_MAX_STATES + 1, 1, one, one, one, storage, SIZE_MAX) == UHMM_ERROR_SIZE);
    CHECK(uhmm_model_init(&model, 1, 1, one, one, one, storage, sizeof storage) == UHMM_OK);
    CHECK(uhmm_decoder_init(&decoder, &model, UHMM_MAX_LAG + 1, work, SIZE_MAX) == UHMM_ERROR_SIZE);
    CHECK(uhmm_viterbi(&model, symbols, 0x8001, work, sizeof work, path, &log_prob) != UHMM_OK);
    CHECK(uhmm_viterbi(&model, symbols, 2, work, sizeof work, path, &log_prob) == UHMM_OK && log_prob == 0);
    loop_until_bit_is_set(UCSR0A, TXC0);
    cli();
    sleep_enable();
    sleep_cpu();
}
#else
#include <stdio.h>
#define say(text) (void)fputs(text, stdout)
#define check_limits_and_stop()
#endif

static uint32_t hash;

static void mix(const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        hash = (hash ^ ((const uint8_t *)data)[i]) * 16777619u;
    }
}

int main(void)
{
    static struct m_filter filter;
    static struct m_decoder decoder;
    char text[] = "hash 00000000\n";
    CHECK(m_self_test());
    for (uint32_t t = 0; t < 100; t++) {
        const int32_t a = (int32_t)(t / 10 * 131 % 500 + t % 7), b = (int32_t)(t * t * 37 % 900);
        uint8_t states[M_LAG + 1];
        uhmm_decided decided;
        CHECK(m_filter_push(&filter, READING) == UHMM_OK && m_filter_skip(&filter, t % 9 ? 0 : t * 1000) == UHMM_OK);
        CHECK(m_decoder_push(&decoder, READING, states, &decided) == UHMM_OK);
        mix(filter.belief, sizeof filter.belief);
        mix(states, decided.count);
    }
    for (int digit = 5; digit < 13; digit++, hash >>= 4) {
        text[digit] = "0123456789abcdef"[hash % 16];
    }
    say(text);
    check_limits_and_stop();
    return 0;
}
