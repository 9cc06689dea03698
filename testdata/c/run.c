#include "shapes.h"

/* Also defined, differently, in area.c. */
struct state { char tag; };
static struct state run_state;
static __attribute__((noinline)) int helper(int n) { return n + run_state.tag++; }

union word last_word;
__thread int per_thread = 3;

int run(int n) {
    static int calls;
    box_t box = {{n, NAMELESS_SECOND}, GREEN};
    last_word.whole = (long)the_opaque + ++calls + per_thread;
    return twice(area(&box)) + helper(n) == BLUE;
}
