/* Names that gdb 18 could take for Ada's or Go's. The tests turn each _DOT_ into a dot, as Zig's
   compiler would write it, and give each line a unit of its own. */
int deep__count = 1, deep__limit = 2;
int suffixed___XVE = 3;
struct record___XVE { int field; } first_record;
typedef short pair__t; pair__t first_pair;
int overload__2(void) { return 4; }
static inline __attribute__((always_inline)) int only__inlined(int n) { return n * 5; } int use_inlined(int n) { return only__inlined(n); }
int _ada_like__this = 6, __reserved__name = 7;
int shapes_DOT_made = 8;
struct shapes_DOT_Box { int width; } first_box;
enum shapes_DOT_inner_DOT_Kind { square, circle } first_kind;
int shapes_DOT_grow(void) { return 9; }
int program_DOT_main(void) { return 10; }
int labelled __asm__("label.with.dots") = 11;
int labelled_function(void) __asm__("function.label"); int labelled_function(void) { return 12; }
