//! The `fsgate` command.

fn main() -> std::process::ExitCode {
    fsgate::main(std::env::args_os())
}
