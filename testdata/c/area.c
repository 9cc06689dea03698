#include "shapes.h"

struct state { long long count; double mean; };
static struct state area_state;
static __attribute__((noinline)) int helper(int n) { return n - area_state.count++; }

int shape_count = 7;
enum color paint = BLUE;
const char *const greeting = "hello";

int area(box_t *box) {
    return twice(box->width) * helper(box->origin.x);
}
