// Classes, templates and exceptions, for their debug information. It needs no headers.

namespace shapes {
struct Shape {
    virtual ~Shape();
    virtual int area() const = 0;
    static int made;
};

template <typename Number, int Sides = 4>
struct Regular : Shape {
    Number side;
    explicit Regular(Number side) : side(side) { ++made; }
    int area() const override { return side * side * Sides / 4; }
};

enum class Huge : unsigned long long { Most = ~0ull };
int Shape::made;
Shape::~Shape() {}
}  // namespace shapes

void report(int, shapes::Huge);

int measure(int side) {
    using namespace shapes;
    Regular<int> square(side);
    try {
        using shapes::Shape;
        int (Shape::*method)() const = &Shape::area;
        report((square.*method)(), Huge::Most);
    } catch (int code) {
        return code;
    }
    return [&] { return square.area(); }();
}
