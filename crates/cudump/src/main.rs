// Page faults on fresh buffers take a third of a listing's time with the system's allocator. This one keeps what is
// freed, and asks for huge pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cudump::run(std::env::args_os())
}
