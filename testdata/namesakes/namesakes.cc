// Things that gdb could take for the program's start. Each line gets a unit of its own.
namespace function { int main(int n) { return n + 1; } }
namespace variable { struct Holder { static int main; }; int Holder::main = 2; }
namespace constant { enum Street { main } street; }
namespace type { struct main { int method(); }; int main::method() { return 3; } }
namespace scope { namespace main { int inner = 4; } }
template <typename T> struct Generic { static T main() { return 5; } }; int use() { return Generic<int>::main(); }
