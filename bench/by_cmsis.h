/* The Gaussian filter on CMSIS-DSP's routines. All the scores are one product, of a table with the
   reading's squares, its values and 1. That takes the fewest calls, though its terms can cancel. */
#include "arm_math.h"

static float terms[N][2 * D + 1];

static void c_prepare(void)
{
    for (int k = 0; k < N; k++) {
        terms[k][2 * D] = peaks[0][k];
        for (int d = 0; d < D; d++) {
            float mean = means[0][k][d], weight = weights[0][k][d];
            terms[k][d] = -weight, terms[k][D + d] = 2 * weight * mean;
            terms[k][2 * D] -= weight * mean * mean;
        }
    }
}

APART static void c_push(int t)
{
    static const arm_matrix_instance_f32 scorer = {N, 2 * D + 1, *terms}, chain = {N, N, *into[0]};
    float powers[2 * D + 1], b[N], top, mass;
    for (int d = 0; d < D; d++) powers[d] = readings[t][d] * readings[t][d], powers[D + d] = readings[t][d];
    powers[2 * D] = 1;
    arm_mat_vec_mult_f32(&scorer, powers, b);
    arm_max_no_idx_f32(b, N, &top);
    arm_offset_f32(b, -top, b, N);
    arm_vexp_f32(b, b, N);
    arm_mult_f32(b, predicted, b, N);
    arm_accumulate_f32(b, N, &mass);
    arm_scale_f32(b, 1 / mass, belief, N);
    arm_mat_vec_mult_f32(&chain, belief, predicted);
}
