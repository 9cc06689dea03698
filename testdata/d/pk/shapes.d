module pk.shapes;

struct Point {
    int x, y;
    int norm() const { return x * x + y * y; }
}

enum Side { left, right }

__gshared int drawn = 6;
__gshared Side side = Side.right;

T larger(T)(T a, T b) { return a < b ? b : a; }

int run(int n) {
    return larger(Point(n, drawn).norm(), 3);
}
