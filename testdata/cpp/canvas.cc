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

// gdb 13 to 15 know these by their labels too. The second declaration is cast from a mold.
namespace geo { int labelled asm("variable_label") = 3; }
extern int mangled asm("_Z7mangled"), relabelled asm("declared_label");
asm(".pushsection .data\n.globl _Z7mangled, declared_label\n_Z7mangled: .long 0\ndeclared_label: .long 7\n.popsection");
inline int inlined(int) asm("inlined_label");
__attribute__((always_inline)) inline int inlined(int n) { return n + mangled + relabelled; }
int use_labels(int n) { return inlined(n); }
