//! The `dwindex` program.

mod heap;

#[global_allocator]
static HEAP: heap::Heap = heap::Heap;

fn main() -> std::process::ExitCode {
    heap::tune();
    dwindex::cli::main()
}
