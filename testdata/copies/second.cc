#include "shared.h"

using namespace lib;

int second(int n) {
    Guard guard;
    Stack<int> stack;
    stack.push(twice(n) + own(n));
    return pick(unsigned(n)) + spread(guard.saved) + stack.as<long>() + Mode(n);
}
