/* The loop that a C program writes to score a log, which Python would be too slow to stand in for. */
#include <uhmm.h>

uhmm_status score_rows(const uhmm_gaussians *gaussians, const float *readings, size_t rows, float *scores);

uhmm_status score_rows(const uhmm_gaussians *gaussians, const float *readings, size_t rows, float *scores)
{
    uhmm_status status = UHMM_OK;
    for (size_t row = 0; row < rows && status == UHMM_OK; row++) {
        status = uhmm_gaussians_scores(gaussians, readings + row * gaussians->features, scores + row * gaussians->states);
    }
    return status;
}

uhmm_status score_part_rows(const uhmm_part *parts, size_t count, const float *readings, size_t rows, float *scores);
uhmm_status score_part_rows(const uhmm_part *parts, size_t count, const float *readings, size_t rows, float *scores)
{
    uhmm_status status = UHMM_OK;
    size_t features = 0;
    for (size_t part = 0; part < count; part++) features += parts[part].features;
    for (size_t row = 0; row < rows && status == UHMM_OK; row++) {
        status = uhmm_parts_scores(parts, count, readings + row * features, scores + row * parts->states, NULL);
    }
    return status;
}
