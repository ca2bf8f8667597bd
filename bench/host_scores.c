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
