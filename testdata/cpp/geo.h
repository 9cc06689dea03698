namespace geo {

struct Point {
    int x, y;
    static const int dimensions = 2;
    int norm() const { return x * x + y * y; }
    bool operator<(const Point &other) const { return x < other.x; }
};

enum class Unit : unsigned char { metre, foot };
enum Side { left, right = 4 };
typedef struct { long stamp; } Record;

// Its key function is in canvas.cc, so other units only declare it.
class Canvas {
public:
    struct Layer { Point corner; };
    virtual ~Canvas();
    virtual int paint(int);
    int paint(const char *);
    static int instances;
    Layer layer;
};

template <typename T> struct Box {
    T value;
    __attribute__((noinline)) T get() const { return value; }
};

inline __attribute__((always_inline)) int scaled(int n) {
    Canvas::instances += n;
    return n * 3;
}

inline namespace v2 { int versioned(int); }

}  // namespace geo

int use_templates(int);
