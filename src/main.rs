//! The `moltkeeper` program.

fn main() -> std::process::ExitCode {
    moltkeeper::run_program()
}
