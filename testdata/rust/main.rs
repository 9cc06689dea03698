fn main() {
    std::process::exit(shapes::run(std::env::args().count() as i32));
}
