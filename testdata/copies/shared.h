// Each unit that uses one of these has a copy of it, and the linker keeps one.
namespace lib {

enum Mode { quiet, loud };
struct Limits { static const int most = 7; int now; };
inline int counter = 1;

[[gnu::noinline]] inline int twice(int n) { return 2 * n + counter; }

// A linker may fold these into one. They share a line, too.
[[gnu::noinline]] inline int pick(int n) { return n + 3; } [[gnu::noinline]] inline int pick(unsigned n) { return n + 3; }

[[gnu::noinline]] static int own(int n) { Limits limits{n}; return limits.now % Limits::most; }

[[gnu::always_inline]] inline int spread(int n) { return n ^ counter; }

template <class T> struct Stack {
    static inline T made = T();
    T top;
    [[gnu::noinline]] Stack() : top(made++) {}
    [[gnu::noinline]] void push(T value) { top = value; }
    template <class U> [[gnu::noinline]] U as() const { return top; }
};

struct Guard {
    int saved;
    [[gnu::always_inline]] Guard() : saved(counter++) {}
};

// Only functions that nothing calls use it.
[[gnu::noinline]] inline int forgotten(int n) { return n - counter; }

}
