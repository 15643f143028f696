//! The command line: flags in, files out. All statistics and validation are the library's.

mod bar;
mod benchmark;
mod enrich;
mod export;
mod file_flags;
mod methods;
mod open;
mod output;
mod proportions;
mod recipe_flags;
mod run;
mod signature;
mod simulate;
mod tissues;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to use; results do not depend on it [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// Test which genes change inside each cell type
    Run(Box<run::Args>),
    /// Write out the results of a saved project
    Open(open::Args),
    /// List the methods, or one method's options
    Methods(methods::Args),
    /// Estimate each sample's cell type proportions
    Proportions(Box<proportions::Args>),
    /// List the built-in references
    Tissues,
    /// Build a signature matrix from labelled single cells or sorted samples
    Signature(Box<signature::Args>),
    /// Test gene sets against a ranked list
    Enrich(Box<enrich::Args>),
    /// Write a simulated study with known truth
    Simulate(Box<simulate::Args>),
    /// Score methods on simulated studies
    Benchmark(Box<benchmark::Args>),
}

fn main() -> ExitCode {
    match execute(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn execute(cli: Cli) -> anyhow::Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cli.threads.unwrap_or(0).into());
    // Not on the main thread, whose heap glibc hands back so eagerly that refits spend their time on page faults.
    pool.stack_size(8 << 20).build()?.install(|| dispatch(cli.command))
}

fn dispatch(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Run(args) => run::run(*args),
        Command::Tissues => tissues::run(),
        Command::Open(args) => open::run(args),
        Command::Methods(args) => methods::run(args),
        Command::Proportions(args) => proportions::run(*args),
        Command::Signature(args) => signature::run(*args),
        Command::Enrich(args) => enrich::run(*args),
        Command::Simulate(args) => simulate::run(*args),
        Command::Benchmark(args) => benchmark::run(*args),
    }
}
