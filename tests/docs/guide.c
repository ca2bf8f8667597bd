/* The C blocks of docs/streams.md and docs/guide.md, one after another. */
#include "check.h"
#include "pump.h"

#define act(state) printf("state %d\n", state)

int main(void)
{
#include "guide.inc"
    /* The best path stays in state 1: ln(0.5 * 0.9^4 * 0.3^2 * 0.7^2) is -4.236. */
    return !(path[0] == 1 && log_prob > -4.237f && log_prob < -4.235f);
}
