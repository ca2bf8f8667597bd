/* Pushes each run of readings in case.h into a fresh stream. Each push is a region of its own. */
#include "case.h"
#include "harness.h"
#include "m.h"

#ifndef NUMBER
#define NUMBER float
#endif

#if JOB == FILTER
typedef struct m_filter stream;
#define PUSH m_filter_push
#elif JOB == DECODER
typedef struct m_decoder stream;
static uint8_t states[M_LAG + 1];
static uhmm_decided decided;
#define PUSH(decoder, reading) m_decoder_push(decoder, reading, states, &decided)
#elif defined MONITOR
typedef struct m_monitor stream;
static uhmm_alarm raised;
#define PUSH(monitor, reading) m_monitor_push(monitor, reading, &raised)
#elif defined SPOTTER
typedef struct m_spotter stream;
static uhmm_event event;
#define PUSH(spotter, reading) m_spotter_push(spotter, reading, &event)
#else
typedef struct m_bank stream;
#define PUSH m_bank_push
#endif

/* A function of its own, so that its frame, with the push's work array, counts as the push's. */
APART static uhmm_status push(stream *into, const NUMBER *reading) { return PUSH(into, reading); }

int main(void)
{
    static stream streams[RUNS];
    for (int run = 0; run < RUNS; run++) {
        for (int t = 0; t < T; t++) {
            mark();
            uhmm_status status = push(&streams[run], readings[run][t]);
            mark();
            OK(status);
        }
    }
#ifdef SLEEP
    mark();
    OK(m_filter_skip(streams, SLEEP));
    mark();
#endif
    _exit(0);
}
