//! The `dwindex` program.

mod heap;

#[global_allocator]
static HEAP: heap::Heap = heap::Heap;

fn main() -> std::process::ExitCode {
    heap::keep_freed_memory();
    dwindex::cli::main()
}
