//! Picks out those of gdb's commands that decide which files it loads.
//!
//! To ask gdb instead would mean running the user's commands twice, and they may do anything. The
//! price is that a setting is missed if it is computed, or made under a condition.

#[derive(Debug, PartialEq)]
pub enum Command<'a> {
    Sysroot(&'a [u8]),
    DebugFileDirectory(&'a [u8]),
    SolibSearchPath(&'a [u8]),
    Environment { name: &'a [u8], value: &'a [u8] },
    DebuginfodEnabled(bool),
    SafePath(&'a [u8]),
    Cd(&'a [u8]),
    Source(&'a [u8]),
    File(&'a [u8]),
    Core(&'a [u8]),
    Attach(&'a [u8]),
}

/// Makes a command from the rest of its line.
type Make = for<'a> fn(&'a [u8]) -> Command<'a>;

/// A bar in a word follows the shortest form that gdb takes for it.
const COMMANDS: [(&str, Make); 15] = [
    ("set sysr|oot", |rest| Command::Sysroot(rest)),
    ("set solib-a|bsolute-prefix", |rest| Command::Sysroot(rest)),
    ("set debug-|file-directory", |rest| Command::DebugFileDirectory(rest)),
    ("set solib-s|earch-path", |rest| Command::SolibSearchPath(rest)),
    ("set env|ironment", environment),
    ("set debugi|nfod e|nabled", |rest| Command::DebuginfodEnabled(!rest.starts_with(b"of"))),
    ("set auto-load sa|fe-path", |rest| Command::SafePath(rest)),
    ("add-auto-load-sa|fe-path", |rest| Command::SafePath(rest)),
    ("cd", |rest| Command::Cd(rest)),
    ("so|urce", |rest| Command::Source(rest)),
    ("fil|e", |rest| Command::File(rest)),
    ("sy|mbol-file", |rest| Command::File(rest)),
    ("cor|e-file", |rest| Command::Core(rest)),
    ("tar|get cor|e", |rest| Command::Core(rest)),
    ("at|tach", |rest| Command::Attach(rest)),
];

/// Those that bring gdb a process or a core, and those that run other commands.
const MAY_START_PROCESS: &str =
    "r|un start|i at|tach tar|get cor|e-file so|urce py|thon gu|ile eval w|ith interp|reter-exec";

impl Command<'_> {
    pub fn parse(line: &[u8]) -> Option<Command<'_>> {
        COMMANDS.iter().find_map(|(words, make)| after_words(line, words).map(make))
    }
}

pub fn may_start_process(line: &[u8]) -> bool {
    MAY_START_PROCESS.split(' ').any(|word| after_words(line, word).is_some())
}

/// The sign between the name and the value is optional.
fn environment(rest: &[u8]) -> Command<'_> {
    let end = rest.iter().position(|&byte| byte == b'=' || byte.is_ascii_whitespace());
    let (name, value) = rest.split_at(end.unwrap_or(rest.len()));
    let value = value.trim_ascii_start();
    Command::Environment {
        name,
        value: value.strip_prefix(b"=").unwrap_or(value).trim_ascii_start(),
    }
}

/// What follows these words in the line.
fn after_words<'a>(line: &'a [u8], words: &str) -> Option<&'a [u8]> {
    words.split(' ').try_fold(line.trim_ascii(), |line, word| {
        let (needed, optional) = word.split_once('|').unwrap_or((word, ""));
        let (given, rest) = first_word(line);
        optional.as_bytes().starts_with(given.strip_prefix(needed.as_bytes())?).then_some(rest)
    })
}

fn first_word(line: &[u8]) -> (&[u8], &[u8]) {
    let end = line.iter().position(u8::is_ascii_whitespace).unwrap_or(line.len());
    (&line[..end], line[end..].trim_ascii_start())
}

/// The lines of a script that are sure to run: those outside any block that ends with `end`.
pub fn top_level_lines(script: &[u8]) -> impl Iterator<Item = &[u8]> {
    // Within text or another language, a line that starts with `if` opens nothing.
    let (mut depth, mut is_in_text) = (0usize, false);
    script.split(|&byte| byte == b'\n').filter(move |line| {
        match first_word(line.trim_ascii()) {
            (b"end", b"") => (depth, is_in_text) = (depth.saturating_sub(1), false),
            _ if is_in_text => {}
            (b"python" | b"py" | b"guile" | b"gu", b"") | (b"document", _) => {
                (depth, is_in_text) = (depth + 1, true)
            }
            (b"define" | b"if" | b"while" | b"commands", _) => depth += 1,
            _ => {}
        }
        depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_may_be_cut_short_and_loosely_spaced() {
        let library_path = || Some(Command::Environment { name: b"A", value: b"/b c" });
        for (line, command) in [
            ("set sysroot /a b", Some(Command::Sysroot(b"/a b"))),
            (" \tset  sysr\t/a \r", Some(Command::Sysroot(b"/a"))),
            ("set sysroot", Some(Command::Sysroot(b""))),
            ("set sysroots /a", None),
            ("# set sysroot /a", None),
            ("set debug solib on", None),
            ("set env A=/b c", library_path()),
            ("set environment A = /b c", library_path()),
            ("set env A /b c", library_path()),
            ("finish", None),
        ] {
            assert_eq!(Command::parse(line.as_bytes()), command, "{line}");
        }
    }

    #[test]
    fn blocks_are_passed_over() {
        let script = b"file a\ndefine f\n if 1\n file b\n end\n file c\nend\npython\nif x:\n file\nend\r\nfile d";
        let commands = Vec::from_iter(top_level_lines(script).filter_map(Command::parse));
        assert_eq!(commands, [Command::File(b"a"), Command::File(b"d")]);
    }
}
