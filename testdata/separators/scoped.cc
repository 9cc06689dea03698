// As plain.c, each line gets a unit of its own.
namespace two__words { int count = 1; }
namespace two__words { struct Inner { int field; } inner; }
struct Made { Made(); } made; Made::Made() {}
inline __attribute__((always_inline)) int __reserved(int n) { return n * 2; } int use_reserved(int n) { return __reserved(n); }
namespace outer { int function() asm("scoped.label"); int function() { return 3; } }
namespace outer { int variable asm("variable.label") = 4; }
namespace outer { extern "C" int unmangled() { return 5; } }
namespace outer { namespace inner { enum Colour { red } colour; } }
namespace outer { struct Target {}; } struct Source { operator outer::Target(); }; Source::operator outer::Target() { return {}; }
