//! The help of every command and the schema of every MCP tool, which people, scripts and agents all depend on.

use crate::cli::args::Cli;
use clap::{Command, CommandFactory};

fn push_help(out: &mut String, command: &Command) {
    // The width is fixed, since clap would otherwise follow the terminal that runs the tests.
    let help = command.clone().term_width(100).render_long_help().to_string();
    *out += &format!("$ {} --help\n", command.get_bin_name().unwrap_or("docent"));
    for line in help.lines() {
        *out += &format!("{}\n", line.trim_end());
    }
    out.push('\n');
    for subcommand in command.get_subcommands().filter(|subcommand| subcommand.get_name() != "help") {
        push_help(out, subcommand);
    }
}

#[test]
fn every_command_has_its_help() {
    let mut docent = Cli::command();
    docent.build();
    let mut help = String::new();
    push_help(&mut help, &docent);
    insta::assert_snapshot!(help);
}

#[test]
fn every_tool_has_its_schema() {
    insta::assert_snapshot!(serde_json::to_string_pretty(&crate::mcp::tools::list()).unwrap());
}
