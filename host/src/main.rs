fn main() -> std::process::ExitCode {
    docent::run_worker_if_asked();
    docent::cli::main()
}
