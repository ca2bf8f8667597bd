/* A program that does nothing but one JOB on the model in m.h, to be linked and measured. Its only
   variable is the stream. */
#include "case.h"
#include "m.h"

#ifdef NUMBER
typedef const NUMBER *input;
#elif GAUSSIAN
typedef const float *input;
#else
typedef uint8_t input;
#endif

#if JOB == FILTER
struct m_filter filter;
#ifdef LEARN
uhmm_status entry(input reading, uint32_t *image, size_t size, struct m_learner *learner, uint8_t state)
{
    return m_filter_push(&filter, reading) | m_use(image, size) | m_learner_push(learner, reading, state) |
           m_learner_commit(learner, image);
}
#elif defined USE
uhmm_status entry(input reading, uint32_t *image, size_t size) { return m_filter_push(&filter, reading) | m_use(image, size); }
#elif defined SELF_TEST
uhmm_status entry(input reading) { return m_filter_push(&filter, reading) | m_filter_self_test(); }
#else
uhmm_status entry(input reading) { return m_filter_push(&filter, reading); }
#endif

#elif JOB == DECODER
struct m_decoder decoder;
uhmm_status entry(input reading, uint8_t *states, uhmm_decided *decided)
{
    return m_decoder_push(&decoder, reading, states, decided) | m_decoder_flush(&decoder, states, decided);
}

#elif JOB == BANK
struct m_bank bank;
uhmm_status entry(input reading, uhmm_pick *pick) { return m_bank_push(&bank, reading) | m_bank_pick(&bank, pick); }

#elif defined MONITOR
struct m_monitor monitor;
uhmm_status entry(input reading, uhmm_alarm *alarm) { return m_monitor_push(&monitor, reading, alarm); }

#elif defined SPOTTER
struct m_spotter spotter;
uhmm_status entry(input reading, uhmm_event *event)
{
    return m_spotter_push(&spotter, reading, event) | m_spotter_flush(&spotter, event);
}

#elif JOB == VITERBI
uhmm_status entry(uint8_t *bytes, size_t len, float *score)
{
    return uhmm_viterbi(&m_model, bytes, len, bytes, len, bytes, score);
}

#elif JOB == LIKELIHOOD
uhmm_status entry(uint8_t *bytes, size_t len, float *score)
{
    return uhmm_log_likelihood(&m_model, bytes, len, bytes, len, score);
}
#endif
