fn main() -> std::process::ExitCode {
    cudump::run(std::env::args_os().skip(1))
}
