fn main() -> std::process::ExitCode {
    dbt_rely_fix::cli::main()
}
