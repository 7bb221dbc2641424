fn main() -> std::process::ExitCode {
    wavegate::main()
}
