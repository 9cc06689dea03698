#include "shared.h"

using namespace lib;

int third(int n) {
    Guard guard;
    Stack<int> stack;
    Stack<long> wide;
    stack.push(twice(guard.saved));
    wide.push(n);
    return pick(n) + pick(unsigned(n));
}

int unused_third(int n) { return forgotten(spread(n)); }
