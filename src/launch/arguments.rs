//! Reads gdb's command line as gdb does: an option has one dash or two, may be cut short, and may
//! follow the operands.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

/// An argument of `-ex` or of `-x`, or of their early kin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source<'a> {
    Command(&'a [u8]),
    Script(&'a [u8]),
}

#[derive(Debug, Default, PartialEq)]
pub struct Arguments<'a> {
    /// The file to read symbols from.
    pub program: Option<&'a [u8]>,
    pub core: Option<&'a [u8]>,
    pub pid: Option<&'a [u8]>,
    /// Of `--cd`.
    pub directory: Option<&'a [u8]>,
    /// What gdb runs before it loads the program, and after.
    pub before: Vec<Source<'a>>,
    pub after: Vec<Source<'a>>,
    /// gdb exits after those.
    pub is_batch: bool,
    pub skips_home_init_file: bool,
    pub skips_init_files: bool,
    /// gdb will read no DWARF, or all of it.
    pub has_no_use_for_index: bool,
    /// A front end talks to gdb, and so may own the terminal.
    pub has_front_end: bool,
    /// The place for an option that is to run after all of `before`.
    pub end_of_before: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Flag(Flag),
    Valued(Valued),
}

#[derive(Clone, Copy, PartialEq)]
enum Flag {
    Args,
    Batch,
    NoHomeInitFile,
    NoInitFiles,
    NoIndex,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
enum Valued {
    Symbols,
    Core,
    Pid,
    Directory,
    InitCommand,
    InitScript,
    Command,
    Script,
    Interpreter,
    Other,
}

const OPTIONS: [(Meaning, &str); 16] = [
    (Meaning::Flag(Flag::Args), "args no-escape-args"),
    (Meaning::Flag(Flag::Batch), "batch batch-silent"),
    (Meaning::Flag(Flag::NoHomeInitFile), "nh"),
    (Meaning::Flag(Flag::NoInitFiles), "n nx"),
    (Meaning::Flag(Flag::NoIndex), "r readnow readnever help version configuration"),
    (
        Meaning::Flag(Flag::Other),
        "q quiet silent f fullname w windows nw nowindows tui write statistics return-child-result",
    ),
    (Meaning::Valued(Valued::Symbols), "s se symbols"),
    (Meaning::Valued(Valued::Core), "c core"),
    (Meaning::Valued(Valued::Pid), "p pid"),
    (Meaning::Valued(Valued::Directory), "cd"),
    (Meaning::Valued(Valued::InitCommand), "iex init-eval-command"),
    (Meaning::Valued(Valued::InitScript), "ix init-command"),
    (Meaning::Valued(Valued::Command), "ex eval-command"),
    (Meaning::Valued(Valued::Script), "x command"),
    (Meaning::Valued(Valued::Interpreter), "i ui interpreter"),
    (
        Meaning::Valued(Valued::Other),
        "e exec d directory D data-directory tty b baud l annotate eix eiex early-init-command early-init-eval-command",
    ),
];

impl<'a> Arguments<'a> {
    /// Never fails: it is for gdb to complain of wrong usage.
    pub fn parse(arguments: &'a [OsString]) -> Arguments<'a> {
        let (mut parsed, mut operands) = (Arguments::default(), Vec::new());
        let mut rest = arguments.iter().map(|argument| argument.as_bytes());
        while let Some(argument) = rest.next() {
            let Some(option) = argument.strip_prefix(b"-").filter(|name| !name.is_empty()) else {
                operands.push(argument);
                continue;
            };
            if option == b"-" {
                operands.extend(&mut rest);
                break;
            }
            let mut parts = option.strip_prefix(b"-").unwrap_or(option).splitn(2, |&b| b == b'=');
            match parts.next().and_then(meaning) {
                Some(Meaning::Flag(Flag::Args)) => {
                    operands = Vec::from_iter(rest.next());
                    break;
                }
                Some(Meaning::Flag(Flag::Batch)) => parsed.is_batch = true,
                Some(Meaning::Flag(Flag::NoHomeInitFile)) => parsed.skips_home_init_file = true,
                Some(Meaning::Flag(Flag::NoInitFiles)) => parsed.skips_init_files = true,
                Some(Meaning::Flag(Flag::NoIndex)) => parsed.has_no_use_for_index = true,
                Some(Meaning::Flag(Flag::Other)) | None => {}
                Some(Meaning::Valued(option)) => {
                    let Some(value) = parts.next().or_else(|| rest.next()) else { break };
                    parsed.set(option, value, arguments.len() - rest.len());
                }
            }
        }
        parsed.program = operands.first().copied().or(parsed.program);
        if let Some(&second) = operands.get(1) {
            // gdb tries a number as a process, and then as a core.
            parsed.core = Some(second);
            parsed.pid = second.first().is_some_and(u8::is_ascii_digit).then_some(second);
        }
        parsed
    }

    /// `end` is the number of the next argument.
    fn set(&mut self, option: Valued, value: &'a [u8], end: usize) {
        match option {
            Valued::Symbols => self.program = Some(value),
            Valued::Core => self.core = Some(value),
            Valued::Pid => self.pid = Some(value),
            Valued::Directory => self.directory = Some(value),
            Valued::InitCommand => self.before.push(Source::Command(value)),
            Valued::InitScript => self.before.push(Source::Script(value)),
            Valued::Command => self.after.push(Source::Command(value)),
            Valued::Script => self.after.push(Source::Script(value)),
            Valued::Interpreter => self.has_front_end = !matches!(value, b"console" | b"tui"),
            Valued::Other => {}
        }
        if matches!(option, Valued::InitCommand | Valued::InitScript) {
            self.end_of_before = end;
        }
    }
}

/// That of the option with this name, or else of one whose name starts so. If there are several of
/// those, gdb will not start.
fn meaning(name: &[u8]) -> Option<Meaning> {
    let find = |fits: fn(&[u8], &[u8]) -> bool| {
        OPTIONS.iter().find(|(_, names)| names.split(' ').any(|own| fits(own.as_bytes(), name)))
    };
    find(|own, name| own == name).or_else(|| find(<[u8]>::starts_with)).map(|&(meaning, _)| meaning)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Arguments<'static> {
        Arguments::parse(Vec::from_iter(line.split(' ').map(OsString::from)).leak())
    }

    #[test]
    fn every_way_to_name_the_program_is_found() {
        for line in [
            "prog",
            "-q prog -batch",
            "-d src -ex run prog",
            "--tty=/dev/null prog core",
            "-se prog",
            "--sym=prog -e other",
            "-- prog",
            "other --args prog -x -p 1",
            "-ar prog --readnow",
            "-vendors-own prog -ex",
        ] {
            let parsed = parse(line);
            assert_eq!(parsed.program, Some(&b"prog"[..]), "{line}");
            assert!(parsed.pid.is_none() && !parsed.has_no_use_for_index, "{line}");
        }
    }

    #[test]
    fn a_second_operand_is_a_core_or_perhaps_a_process() {
        assert_eq!(parse("prog dump"), parse("prog --core dump"));
        assert_eq!(parse("prog 12"), parse("-p 12 -c=12 prog"));
    }

    #[test]
    fn our_option_follows_the_last_that_runs_before_the_program_is_loaded() {
        for (line, end) in [("prog", 0), ("-iex a prog --ix=b -ex c", 4), ("--args p -iex a", 0)] {
            assert_eq!(parse(line).end_of_before, end, "{line}");
        }
    }
}
