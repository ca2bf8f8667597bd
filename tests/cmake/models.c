/* Says what uhmm_add_model exported. */
#include "door.h"
#include "pump.h"
#include "votes.h"
#include <stdio.h>

int main(void)
{
    static struct votes_filter filter;
    /* With the wrong type of input, the push does not compile. */
    static const VOTE votes[VOTES_FEATURES] = {10, 120};
    printf("%s %s %d %d\n", door_model.tag == UHMM_FIXED_MODEL_TAG ? "fixed" : "float", door_state_names[0],
           DOOR_LAG, VOTES_LAG);
    return !(door_self_test() && pump_self_test() && votes_filter_push(&filter, votes) == UHMM_OK &&
             votes_filter_state(&filter) == VOTES_STATE_YES);
}
