//! `completions` and `man`. Commands and options come from `args.rs`, and the prose of the manual
//! page from the files beside this one.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::args::Cli;

pub fn completions(shell: Shell, out: &mut dyn Write) -> io::Result<()> {
    // The generator panics if a write fails, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "dwindex", &mut script);
    out.write_all(&script)
}

/// One page for all commands.
pub fn page(out: &mut dyn Write) -> io::Result<()> {
    let mut program = Cli::command().disable_help_subcommand(true);
    let commands: Vec<clap::Command> = program.get_subcommands().cloned().collect();
    let statuses = program.get_after_long_help().map(ToString::to_string).unwrap_or_default();
    program.build();
    let page = Man::new(program);
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    out.write_all(include_bytes!("description.roff"))?;
    page.render_options_section(out)?;
    for command in commands {
        let mut command = command
            .clone()
            .bin_name(format!("dwindex {}", command.get_name()))
            .disable_help_flag(true);
        command.build();
        writeln!(out, ".SH \"{}\"", command.get_name().to_uppercase())?;
        let part = Man::new(command);
        let mut text = Vec::new();
        part.render_synopsis_section(&mut text)?;
        part.render_description_section(&mut text)?;
        part.render_options_section(&mut text)?;
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            out.write_all(if line.starts_with(b".SH") { b".PP\n" } else { line })?;
        }
    }
    writeln!(out, ".SH \"EXIT STATUS\"")?;
    for (status, meaning) in statuses.lines().filter_map(|line| line.trim().split_once("  ")) {
        writeln!(out, ".TP\n.B {status}\n{meaning}")?;
    }
    out.write_all(include_bytes!("closing.roff"))
}
