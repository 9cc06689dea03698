// Names that compilers write in one way and gdb in another, or in several. They stand outside
// any namespace, which would lead gdb here whatever the index said of them.
#define KEEP __attribute__((noinline))

template <typename T> struct Holder { T held; KEEP static int size() { return sizeof(T); } };
template <char C> struct Letter { KEEP static int code() { return C; } };
template <unsigned long N, bool B> struct Count { static const unsigned long value = N; int pad; };
template <typename F> struct Signature { F *pointer; };
template <typename T> KEEP T larger(T a, T b) { return a < b ? b : a; }

struct Number {
    long value;
    KEEP operator const char *() const { return value ? "some" : "none"; }
    template <typename T> KEEP long operator()(T more) const { return value + more; }
};

Holder<const char *> text_holder;
Holder<long unsigned int> wide_holder;
Holder<Holder<short> > nested_holder;
Holder<int (*)(long)> pointer_holder;
Holder<int Holder<int>::*> member_holder;
Holder<short[3]> array_holder;
Letter<'a'> letter;
Count<3, true> count;
Signature<void(long)> signature;
thread_local int per_thread = 1;

int use_templates(int n) {
    Number number = {n};
    auto add = [n](long more) { return n + more; };
    return text_holder.size() + wide_holder.size() + letter.code() + larger<long>(n, count.value) +
           *static_cast<const char *>(number) + number(2L) + add(per_thread);
}

template <typename T> struct Outer {
    template <typename U> KEEP int inner(U more) { return more + 1; }
    template <typename U> KEEP int operator-(U less) { return less + 2; }
};
template <typename T> KEEP bool operator<(Number number, T *other) { return number.value < *other; }

int use_nested_templates(int n) {
    Outer<long> outer;
    return outer.inner(n) + (outer - n) + (Number{n} < &n);
}
