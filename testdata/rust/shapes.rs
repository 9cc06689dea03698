//! A crate of its own, so that its units are not the one that holds `main`.

pub mod geo {
    pub static ORIGIN: Point = Point { x: 3, y: 4 };

    pub struct Point {
        pub x: i32,
        pub y: i32,
    }

    pub enum Shape {
        Dot(Point),
        Nothing,
    }

    #[derive(Clone, Copy)]
    pub enum Side {
        Left,
        Right,
    }

    pub trait Measure {
        fn measure(&self) -> i32;
    }

    impl Measure for Point {
        #[inline(never)]
        fn measure(&self) -> i32 {
            self.x * self.y
        }
    }

    impl Point {
        #[inline(never)]
        pub fn norm(&self, side: Side) -> i32 {
            self.x * self.x + side as i32
        }
    }
}

use geo::{Measure, Point, Shape, Side};

#[no_mangle]
pub static PLAIN_NAME: u64 = 99;

#[inline(never)]
fn pick<T: Copy>(pair: (T, T), first: bool) -> T {
    if first { pair.0 } else { pair.1 }
}

#[inline(never)]
pub fn run(n: i32) -> i32 {
    let shape = if n > 1 { Shape::Nothing } else { Shape::Dot(Point { x: n, y: 2 }) };
    match std::hint::black_box(&shape) {
        Shape::Dot(point) => point.norm(pick((Side::Left, Side::Right), n > 0)),
        Shape::Nothing => std::hint::black_box(&geo::ORIGIN).measure(),
    }
}
