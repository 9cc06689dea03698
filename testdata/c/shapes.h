struct point { int x, y; };
struct opaque;
typedef struct { struct point origin; unsigned long width; } box_t;
enum color { RED, GREEN = 5, BLUE };
enum { NAMELESS_FIRST = 40, NAMELESS_SECOND };
union word { long whole; unsigned char bytes[sizeof(long)]; };

extern int shape_count;
extern struct opaque *the_opaque;
int area(box_t *box);

static inline __attribute__((always_inline)) int twice(int n) {
    shape_count += n;
    return 2 * n;
}
