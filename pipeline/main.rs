//! The `pagelake` command.

// Workers allocate and free buffers of every size at a high rate, which the system's allocator
// answers with locks and system calls: with it, dumps take 3% longer and a crawl 8%.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    pagelake_cli::run(std::env::args_os(), pagelake_cli::extractors())
}
