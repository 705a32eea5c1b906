//! `docent session`: each command is a row of [`crate::api::table`], and its reply is printed as it comes.

use super::args::parse_opening;
use crate::api::Format;
use crate::api::table::{AnyRequest, COMMANDS, ParsedCommand};
use crate::caller::{self, InputReader, Stdin};
use crate::client;
use crate::output::print;
use clap::error::ErrorKind::InvalidSubcommand;
use clap::{ArgMatches, Command, FromArgMatches, Subcommand};
use docent_error::Result;
use docent_system::home::Home;
use std::path::Path;

/// The first words of the commands that have two, each with its help.
const GROUPS: [(&str, &str); 2] = [("comment", "Add, list and answer comments"), ("highlight", "Mark parts of lines")];

pub struct SessionCommand(pub ParsedCommand);

pub fn run(home: &Home, command: SessionCommand, cwd: &Path, format: Format) -> Result<()> {
    let mut request = match command.0 {
        ParsedCommand::Request(request) => *request,
        ParsedCommand::Reload(args) => caller::resolve_reload(home, *args, cwd, Stdin::Unread, parse_opening)?.into(),
    };
    if let AnyRequest::ApplyComments(apply) = &mut request
        && apply.stdin
    {
        // A missing daemon is reported before the command waits for its input.
        client::Client::connect(home)?;
        apply.set_comments(InputReader::new(cwd, Stdin::Unread).read_json("-".as_ref())?)?;
    }
    print(&client::relay(home, request, cwd, format)?)
}

impl Subcommand for SessionCommand {
    fn augment_subcommands(mut session: Command) -> Command {
        for command in COMMANDS {
            match command.words.split_once(' ') {
                None => session = session.subcommand((command.add_args)(Command::new(command.words))),
                // A group is listed where its first command is in the table.
                Some((group, _)) if session.find_subcommand(group).is_none() => {
                    session = session.subcommand(group_command(group));
                }
                Some(_) => {}
            }
        }
        session
    }

    fn augment_subcommands_for_update(session: Command) -> Command {
        Self::augment_subcommands(session)
    }

    fn has_subcommand(name: &str) -> bool {
        COMMANDS.iter().any(|command| command.words.split(' ').next() == Some(name))
    }
}

impl FromArgMatches for SessionCommand {
    fn from_arg_matches(mut matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        let mut words = Vec::new();
        while let Some((word, inner)) = matches.subcommand() {
            words.push(word);
            matches = inner;
        }
        let words = words.join(" ");
        let command = COMMANDS.iter().find(|command| command.words == words);
        let command = command.ok_or_else(|| clap::Error::new(InvalidSubcommand))?;
        (command.parse)(matches).map(SessionCommand)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> std::result::Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

fn group_command(name: &'static str) -> Command {
    let mut group = Command::new(name).subcommand_required(true).arg_required_else_help(true);
    if let Some((_, help)) = GROUPS.iter().find(|(known, _)| *known == name) {
        group = group.about(help);
    }
    for command in COMMANDS {
        if let Some((first, second)) = command.words.split_once(' ')
            && first == name
        {
            group = group.subcommand((command.add_args)(Command::new(second)));
        }
    }
    group
}
