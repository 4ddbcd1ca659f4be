//! The `eigene` command.

/// Much of a run is first touches of large buffers, which the system allocator makes slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    let arguments = eigene_cli::Arguments::from_environment();
    // SAFETY: no other thread exists yet. polars takes the size of its pool from nowhere else.
    #[expect(unsafe_code)]
    unsafe {
        std::env::set_var("POLARS_MAX_THREADS", arguments.threads().to_string());
    }
    arguments.run()
}
