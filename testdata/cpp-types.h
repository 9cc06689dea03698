// What the random types of tests/it/spellings.rs are made of. The aliases let C++'s declarators be
// written from the inside out.

namespace N {
struct B {
  int member;
  int method(long) const;
  int operator<(int), operator>(int), operator<<(int), operator()();
  B *operator->();
  operator long();
};
enum Colour { red };
int variable;
}  // namespace N
namespace {
struct Hidden {};
}  // namespace
struct my_operator {};

template <class...> struct T {};
template <auto...> struct V { static int shared; };

template <class X> using Pointer = X *;
template <class X> using Restricted = X *__restrict;
template <class X> using Reference = X &;
template <class X> using Const = const X;
template <class X> using Volatile = volatile X;
template <class X> using Array = X[2];
template <class X, class Class> using Member = X Class::*;
template <class X, class... Parameters> using Function = X(Parameters...);
template <class X, class... Parameters> using Method = X(Parameters...) const;
