#include "shared.h"

using namespace lib;

// These make it the largest unit.
template <int N> struct Padding : Padding<N - 1> { int member; };
template <> struct Padding<0> {};
Padding<100> padding;

int first(int n) {
    Stack<int> stack;
    stack.push(twice(n) + own(n));
    return pick(n) + stack.as<char>() + Mode(n);
}

int unused_first(int n) { return forgotten(n); }
