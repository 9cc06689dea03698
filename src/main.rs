//! The `dwindex` program.

fn main() -> std::process::ExitCode {
    dwindex::cli::main()
}
