//! The command line. Help, completions and the manual page all come from here.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use clap::builder::{FalseyValueParser, OsStringValueParser, TypedValueParser};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum, ValueHint};

use crate::error::Printable;
use crate::{Format, IndexVersion, Options};

/// Gives an ELF file a debugger index, so that gdb starts without reading all of its DWARF
#[derive(Parser)]
#[command(name = "dwindex", version, after_long_help = EXIT_STATUS)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub general: General,
}

const EXIT_STATUS: &str = "\
Exit status:
  0  Done, or nothing to do
  1  A file failed (the others are still done), verify found a fault, or lookup found nothing
  2  Wrong usage";

const GDB_HELP: &str = "\
Environment:
  GDB                     The gdb to run [default: gdb, from PATH]
  DWINDEX_GDB_CACHE_SIZE  The most to keep in $XDG_CACHE_HOME/dwindex [default: 10G]";

#[derive(Args, Clone, Copy, Default)]
#[command(next_help_heading = "General options")]
pub struct General {
    /// Use N threads [default: the CPUs available, within make's or Cargo's jobserver]
    #[arg(short, long, value_name = "N", global = true)]
    pub jobs: Option<NonZeroUsize>,
    /// Print no notes, only warnings and errors
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print a line for each file that is indexed or checked, and all of a finding's examples
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

// Only the command in use gets its arguments built. A doc comment on one of the structures below
// would then replace that command's description.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Give each file the right index, in place
    AddIndex {
        #[command(flatten)]
        files: Files,
        /// Leave a file alone, unread, if it has an index of any format
        #[arg(long)]
        keep_existing: bool,
        #[command(flatten)]
        format: Choice,
        #[command(flatten)]
        content: Content,
        #[command(flatten)]
        writing: Writing,
    },
    /// Index what gdb is about to load, changing no file, and then become that gdb
    #[command(after_long_help = GDB_HELP)]
    Gdb {
        /// gdb's own arguments. Options for dwindex go before the word gdb
        #[arg(value_name = "ARGS", value_hint = ValueHint::FilePath)]
        arguments: Vec<OsString>,
    },
    /// List what `dwindex gdb` has kept, the most recently used first
    GdbCache {
        /// Remove it all instead
        #[arg(long)]
        clear: bool,
    },
    /// Write FILE's index into DIR, named as gdb's `save gdb-index` names it
    Save {
        /// The ELF file, which is left alone
        file: PathBuf,
        /// An existing directory
        #[arg(value_hint = ValueHint::DirPath)]
        dir: PathBuf,
        #[command(flatten)]
        format: Choice,
        #[command(flatten)]
        content: Content,
    },
    /// Remove any tool's index from each file
    RemoveIndex {
        #[command(flatten)]
        files: Files,
        #[command(flatten)]
        writing: Writing,
    },
    /// Check any tool's index against the DWARF, and say what a debugger would get wrong
    Verify {
        /// ELF files, or with -r directories
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Walk directories, passing over symbolic links and what is not ELF or has no DWARF
        #[arg(short, long)]
        recursive: bool,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        places: Places,
    },
    /// Print an index of either format
    Dump {
        /// An ELF file, or a section that `save` has written
        file: PathBuf,
        #[command(flatten)]
        output: Output,
    },
    /// Find a name or an address in the DWARF; needs no index
    Lookup {
        /// The ELF file
        file: PathBuf,
        /// A name with any of its scopes, a mangled name, or an address that starts with 0x
        query: OsString,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        places: Places,
    },
    /// Show what the DWARF and the index are made of
    Stats {
        /// The ELF file
        file: PathBuf,
        /// Write the report to OUT, as one page with charts
        #[arg(long, value_name = "OUT")]
        html: Option<PathBuf>,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        places: Places,
    },
    /// Show how the name table's fields are used in indexing each file, which is left alone
    #[cfg(feature = "field-profile")]
    Profile {
        /// ELF files
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Write the report to OUT, as one page
        #[arg(long, value_name = "OUT")]
        html: Option<PathBuf>,
        #[command(flatten)]
        format: Choice,
        #[command(flatten)]
        content: Content,
    },
    /// Fill gdb's index cache, for files that must not change
    Cache {
        /// ELF files that have a build ID, or with -r directories
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Walk directories, passing over symbolic links and what is not ELF or has no DWARF
        #[arg(short, long)]
        recursive: bool,
        /// The cache [default: gdb's, $XDG_CACHE_HOME/gdb or ~/.cache/gdb]
        #[arg(long, value_hint = ValueHint::DirPath)]
        dir: Option<PathBuf>,
        #[command(flatten)]
        content: Content,
    },
    /// Run a link command, then index its output
    Link {
        #[command(flatten)]
        format: Choice,
        #[command(flatten)]
        content: Content,
        #[command(flatten)]
        writing: Writing,
        /// The linker or compiler, and its arguments
        #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
        command: Vec<OsString>,
    },
    /// Print completions for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    Man,
}

#[derive(Args)]
pub struct Files {
    /// ELF files, or with -r directories
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Walk directories, passing over symbolic links and what is not ELF
    #[arg(short, long)]
    pub recursive: bool,
    /// Write the result to FILE (- is standard output), and leave the input alone
    #[arg(short, long, value_name = "FILE", conflicts_with = "recursive")]
    pub output: Option<PathBuf>,
    /// Say what would change, and change nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Print each file's result as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Output {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

// Which sections to write.
#[derive(Args)]
pub struct Choice {
    /// The kind of index [env: DWINDEX_FORMAT] [default: gdb-index, or debug-names for a file that it cannot serve]
    #[arg(long)]
    format: Option<FormatName>,
    /// The same as --format debug-names; also spelled -dwarf-5
    #[arg(long = "dwarf-5", conflicts_with = "format")]
    dwarf_5: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    /// .gdb_index, for gdb 10 and later
    GdbIndex,
    /// .debug_names in gdb's dialect, for gdb 17 and later
    DebugNames,
    /// .gdb_index for gdb, and a standard .debug_names for lldb
    Lldb,
}

// What goes into an index.
#[derive(Args)]
pub struct Content {
    /// The version of .gdb_index [default: 9 for a program, unless the machine's gdb is 14 or older; else 8]
    #[arg(long, value_name = "VERSION", env = "DWINDEX_INDEX_VERSION")]
    index_version: Option<Version>,
    /// Write the very .gdb_index that gdb 18.1 would, faults included (for tests)
    #[arg(long)]
    exact_gdb: bool,
    /// Index object files and kernel modules too, though that breaks add-symbol-file (link ignores this)
    #[arg(long, env = "DWINDEX_RELOCATABLE", value_parser = FalseyValueParser::new())]
    relocatable: bool,
    #[command(flatten)]
    places: Places,
}

// Where the files are that DWARF names.
#[derive(Args)]
pub struct Places {
    /// Look for absolute paths (dwz, .dwo) under DIR first, and change no dwz file outside it
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    root: Option<PathBuf>,
    /// Look for .dwo and .dwp files in DIR too
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    dwo_dir: Vec<PathBuf>,
    /// Look under NEW for the files that DWARF places under OLD
    #[arg(long, value_name = "OLD=NEW", value_parser = OsStringValueParser::new().try_map(split_mapping))]
    prefix_map: Vec<(PathBuf, PathBuf)>,
    /// Take the slow path everywhere (for tests)
    #[arg(long, hide = true)]
    no_fast_paths: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Version {
    #[value(name = "8")]
    V8,
    #[value(name = "9")]
    V9,
    /// The variable is set to nothing.
    #[value(name = "", hide = true)]
    Unset,
}

// How a file is changed.
#[derive(Args)]
pub struct Writing {
    /// Keep the modification time or fail, and give it to a copy too
    #[arg(long)]
    preserve_dates: bool,
    /// Flush the index to the disk before the file starts to use it
    #[arg(long)]
    sync: bool,
    /// Keep the CRC that a .gnu_debuglink holds (always done for a separate debug file)
    #[arg(long)]
    keep_crc: bool,
}

impl Choice {
    pub fn apply(self, options: Options) -> Options {
        let name = if self.dwarf_5 { Some(FormatName::DebugNames) } else { self.format };
        let format = name.or_else(format_from_environment).map(|name| match name {
            FormatName::GdbIndex => Format::GdbIndex,
            FormatName::DebugNames => Format::DebugNames,
            FormatName::Lldb => Format::Lldb,
        });
        Options { format, ..options }
    }
}

/// clap would take the variable to conflict with `-dwarf-5`, which must override it.
fn format_from_environment() -> Option<FormatName> {
    let value = std::env::var_os("DWINDEX_FORMAT").filter(|value| !value.is_empty())?;
    let name = FormatName::from_str(&value.to_string_lossy(), false).unwrap_or_else(|_| {
        let message = format!(
            "invalid value {value:?} for DWINDEX_FORMAT; use gdb-index, debug-names or lldb\n"
        );
        clap::Error::raw(ErrorKind::InvalidValue, message).exit()
    });
    Some(name)
}

/// Puts `--` after the command `gdb`, since all that follows is gdb's, even `-q` and `--help`.
pub fn with_gdbs_arguments_shielded(args: &[OsString]) -> Vec<OsString> {
    let mut args = args.to_owned();
    // Only general options can precede the command, and their only value is a number.
    let is_command = |arg: &OsString| arg.as_bytes().first().is_some_and(u8::is_ascii_alphabetic);
    if let Some(at) = (1..args.len()).find(|&at| is_command(&args[at]))
        && args[at] == "gdb"
    {
        args.insert(at + 1, "--".into());
    }
    args
}

/// Parses the arguments, of which gdb's `-dwarf-5` needs a second dash first.
pub fn parse<P: Parser>(mut args: Vec<OsString>) -> P {
    for at in 1..args.len() {
        if args[at] == "-dwarf-5" {
            // After `--`, or within the command that `link` runs, a flag would be taken as a value.
            let with_help = args[..at].iter().cloned().chain(["--help".into()]);
            if P::try_parse_from(with_help)
                .is_err_and(|error| error.kind() == ErrorKind::DisplayHelp)
            {
                args[at] = "--dwarf-5".into();
            }
        }
    }
    P::try_parse_from(args).unwrap_or_else(|error| with_command_for_path(error).exit())
}

/// For `dwindex a.out`, suggests the command that was most likely meant.
fn with_command_for_path(mut error: clap::Error) -> clap::Error {
    let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidSubcommand) else {
        return error;
    };
    let path = Path::new(word);
    if path.exists() || word.contains(['.', '/']) {
        let walk = if path.is_dir() { " -r" } else { "" };
        let tip = format!("to index it, use 'dwindex add-index{walk} {}'", Printable::path(path));
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

pub fn usage_error(message: &str) -> ! {
    Cli::command().error(ErrorKind::ArgumentConflict, message).exit()
}

impl Content {
    pub fn options(self) -> Options {
        let index_version = self.index_version.and_then(|version| match version {
            Version::V8 => Some(IndexVersion::V8),
            Version::V9 => Some(IndexVersion::V9),
            Version::Unset => None,
        });
        Options {
            index_version,
            exact_gdb: self.exact_gdb,
            relocatable: self.relocatable,
            ..self.places.options()
        }
    }
}

impl Places {
    pub fn options(self) -> Options {
        let mut options = Options::new();
        options.gdb_release = Some(super::gdb_release::release);
        options.no_fast_paths = self.no_fast_paths;
        options.search.root = self.root;
        options.search.dwo_dirs = self.dwo_dir;
        options.search.prefix_map = self.prefix_map;
        options
    }
}

impl Writing {
    pub fn apply(self, mut options: Options) -> Options {
        options.preserve_dates(self.preserve_dates).sync(self.sync).keep_crc(self.keep_crc);
        options
    }
}

fn split_mapping(mapping: OsString) -> Result<(PathBuf, PathBuf), &'static str> {
    let bytes = mapping.as_bytes();
    let at = memchr::memchr(b'=', bytes).ok_or("expected OLD=NEW")?;
    Ok((OsStr::from_bytes(&bytes[..at]).into(), OsStr::from_bytes(&bytes[at + 1..]).into()))
}
