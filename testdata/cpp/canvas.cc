#include "geo.h"

namespace {
struct Hidden { double large[4]; };
Hidden hidden_in_canvas;
__attribute__((noinline)) int unshared(int n) { return n + hidden_in_canvas.large[n & 3]++; }
}

geo::Side side = geo::right;
int geo::Canvas::instances = 12;

geo::Canvas::~Canvas() { --instances; }

int geo::Canvas::paint(int n) {
    Box<int> box = {n};
    return scaled(box.get()) + unshared(layer.corner.norm());
}

int geo::Canvas::paint(const char *text) {
    struct Local { static int first(const char *text) { return text[0]; } };
    return paint(Local::first(text));
}

int geo::v2::versioned(int n) { return n + 2; }
