//! Follows gdb through its start, to learn what it will load and under which settings.

use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::arguments::{Arguments, Source};
use super::commands::{Command, may_start_process, top_level_lines};
use super::installation::Installation;
use crate::compat::gdb::READS_XDG_INIT_FILE;
use crate::elf::open_regular;
use crate::util::{environment, paths, words};

/// Scripts may read others, and so themselves.
const MAX_SCRIPTS: usize = 64;
const MAX_SCRIPT_SIZE: u64 = 4 << 20;
const MAX_LOADS: usize = 64;
/// The directories in one setting.
pub const MAX_DIRECTORIES: usize = 256;

/// Those that say where gdb and the dynamic linker look for files.
#[derive(Clone, Default, PartialEq)]
pub struct Settings {
    /// Not set if it is the machine's own root, or the target's.
    pub sysroot: Option<PathBuf>,
    pub debug_dirs: Vec<PathBuf>,
    pub solib_dirs: Vec<PathBuf>,
    pub skips_debuginfod: bool,
    /// `LD_LIBRARY_PATH` and `LD_PRELOAD`, as the program will have them.
    pub library_path: Vec<PathBuf>,
    pub preload: Vec<u8>,
}

impl Settings {
    /// Where gdb looks for the file that the program knows by this path.
    pub fn in_sysroot(&self, path: &Path) -> PathBuf {
        let below = self.sysroot.as_ref().zip(path.strip_prefix("/").ok());
        below.map_or_else(|| path.to_owned(), |(root, below)| root.join(below))
    }
}

/// Two settings, as gdb would show them.
#[derive(Clone, Default)]
pub struct SettingTexts {
    pub sysroot: Vec<u8>,
    pub debug_file_directory: Vec<u8>,
}

pub enum Subject {
    Program(PathBuf),
    Core(PathBuf),
    Process(u32),
}

#[derive(Default)]
pub struct Startup {
    /// Each with the settings of its time.
    pub loads: Vec<(Subject, Settings)>,
    /// Those with which gdb comes to its prompt.
    pub settings: Settings,
    /// Those just before gdb loads the program.
    pub early_texts: SettingTexts,
    texts: SettingTexts,
    /// If not, gdb will load no library.
    pub may_have_process: bool,
    /// gdb's working directory.
    directory: PathBuf,
    safe_dirs: Vec<PathBuf>,
    scripts_read: usize,
}

impl Startup {
    pub fn new(arguments: &Arguments<'_>, gdb: &Installation<'_>) -> Startup {
        let directory = env::current_dir().unwrap_or_default();
        let may_have_process = !arguments.is_batch
            || arguments.core.or(arguments.pid).is_some()
            || arguments.before.iter().chain(&arguments.after).any(|source| match source {
                Source::Command(line) => may_start_process(line),
                Source::Script(_) => true,
            });
        let mut startup = Startup { directory, may_have_process, ..Startup::default() };
        startup.run(Command::Sysroot(gdb.sysroot));
        startup.run(Command::DebugFileDirectory(gdb.debug_file_directory));
        for name in ["LD_LIBRARY_PATH", "LD_PRELOAD"] {
            let value = env::var_os(name).unwrap_or_default();
            startup.run(Command::Environment { name: name.as_bytes(), value: value.as_bytes() });
        }

        if !arguments.skips_init_files {
            let home = home_init_file(gdb).filter(|_| !arguments.skips_home_init_file);
            gdb.init_files.iter().chain(&home).for_each(|script| startup.read_script(script));
        }
        arguments.before.iter().for_each(|&source| startup.read(source));
        startup.early_texts = startup.texts.clone();
        arguments.directory.into_iter().for_each(|path| startup.run(Command::Cd(path)));

        startup.load(arguments.program.and_then(|name| startup.program(name)));
        startup.load(arguments.pid.and_then(process));
        startup.load(arguments.core.map(|path| Subject::Core(startup.path(path))));

        let local = startup.directory.join(".gdbinit");
        if !arguments.skips_init_files && startup.safe_dirs.iter().any(|dir| local.starts_with(dir))
        {
            startup.read_script(&local);
        }
        arguments.after.iter().for_each(|&source| startup.read(source));
        startup
    }

    fn read(&mut self, source: Source<'_>) {
        match source {
            Source::Command(line) => Command::parse(line).into_iter().for_each(|c| self.run(c)),
            Source::Script(path) => self.read_script(&self.path(path)),
        }
    }

    fn read_script(&mut self, path: &Path) {
        let is_foreign = path.extension().is_some_and(|end| end == "py" || end == "scm");
        if is_foreign || self.scripts_read == MAX_SCRIPTS {
            return;
        }
        // Reading a pipe would take its contents from gdb.
        let Ok(file) = open_regular(path) else { return };
        self.scripts_read += 1;
        let mut script = Vec::new();
        let _ = file.take(MAX_SCRIPT_SIZE).read_to_end(&mut script);
        top_level_lines(&script).for_each(|line| self.read(Source::Command(line)));
    }

    fn run(&mut self, command: Command<'_>) {
        match command {
            Command::Sysroot(path) => {
                let is_local = !matches!(path, b"" | b"/")
                    && !path.starts_with(b"target:")
                    && !path.starts_with(b"remote:");
                self.settings.sysroot = is_local.then(|| self.path(path));
                self.texts.sysroot = with_home(path);
            }
            Command::DebugFileDirectory(list) => {
                self.settings.debug_dirs = self.paths(list);
                self.texts.debug_file_directory = with_home(list);
            }
            Command::SolibSearchPath(list) => self.settings.solib_dirs = self.paths(list),
            Command::Environment { name: b"LD_LIBRARY_PATH", value } => {
                self.settings.library_path = self.paths(value)
            }
            Command::Environment { name: b"LD_PRELOAD", value } => {
                self.settings.preload = value.to_owned()
            }
            Command::Environment { .. } => {}
            Command::DebuginfodEnabled(is_on) => self.settings.skips_debuginfod = !is_on,
            Command::SafePath(list) => {
                self.safe_dirs.extend(self.paths(list));
                self.safe_dirs.truncate(MAX_DIRECTORIES);
            }
            Command::Cd(path) => {
                if let Ok(directory) = fs::canonicalize(self.path(path)) {
                    self.directory = directory;
                }
            }
            Command::Source(path) => self.read(Source::Script(path)),
            Command::File(rest) => {
                let words = words::split(rest);
                let name = words.iter().find(|word| !word.starts_with(b"-"));
                self.load(name.and_then(|name| self.program(name)));
            }
            Command::Core(rest) => {
                // Newer releases take quotes here, and older ones take the text as it is.
                let quoted = words::split(rest).pop().unwrap_or_default();
                let mut paths = [self.path(rest), self.path(&quoted)].into_iter();
                self.load(paths.find(|path| path.is_file()).map(Subject::Core));
            }
            Command::Attach(pid) => self.load(process(pid)),
        }
    }

    fn load(&mut self, subject: Option<Subject>) {
        if let Some(subject) = subject.filter(|_| self.loads.len() < MAX_LOADS) {
            self.loads.push((subject, self.settings.clone()));
        }
    }

    /// gdb looks in its working directory, and then along `PATH`.
    fn program(&self, name: &[u8]) -> Option<Subject> {
        let directories = self.paths(env::var_os("PATH").unwrap_or_default().as_bytes());
        let on_path = directories.iter().map(|directory| directory.join(paths::from_bytes(name)));
        let mut places = [self.path(name)].into_iter().chain(on_path);
        places.find(|place| place.is_file()).map(Subject::Program)
    }

    fn path(&self, text: &[u8]) -> PathBuf {
        self.directory.join(paths::from_bytes(&with_home(text)))
    }

    fn paths(&self, list: &[u8]) -> Vec<PathBuf> {
        let items = list.split(|&byte| byte == b':').filter(|item| !item.is_empty());
        items.take(MAX_DIRECTORIES).map(|item| self.path(item)).collect()
    }
}

/// Expands a `~` at the start.
fn with_home(text: &[u8]) -> Vec<u8> {
    match (text, environment::path("HOME")) {
        ([b'~'] | [b'~', b'/', ..], Some(home)) => {
            [home.as_os_str().as_bytes(), &text[1..]].concat()
        }
        _ => text.to_owned(),
    }
}

fn process(pid: &[u8]) -> Option<Subject> {
    str::from_utf8(pid).ok()?.trim().parse().ok().map(Subject::Process)
}

/// gdb reads only the first that exists.
fn home_init_file(gdb: &Installation<'_>) -> Option<PathBuf> {
    let home = environment::path("HOME");
    let config =
        environment::path("XDG_CONFIG_HOME").or_else(|| Some(home.as_ref()?.join(".config")));
    let config = config.filter(|_| gdb.is_among(READS_XDG_INIT_FILE));
    let places = [config.map(|dir| dir.join("gdb/gdbinit")), home.map(|dir| dir.join(".gdbinit"))];
    places.into_iter().flatten().find(|place| place.exists())
}

#[cfg(test)]
mod tests {
    use std::ffi::OsString;

    use super::*;

    #[test]
    fn a_script_that_reads_itself_ends_and_its_settings_come_after_the_load() {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("loop"), "source loop\nsource loop\nset sysroot /late")
            .unwrap();
        let line = ["-nx", "-p", "1", "-iex", "set sysroot /early", "-x", "loop", "--cd"];
        let line =
            Vec::from_iter(line.map(OsString::from).into_iter().chain([directory.path().into()]));
        let gdb = Installation::parse(18, b"a \"target:\".\nb \"/a:/b\".\nc \"/data\".").unwrap();

        let Startup { loads, settings, .. } = Startup::new(&Arguments::parse(&line), &gdb);
        assert_eq!(loads[0].1.sysroot, Some("/early".into()));
        assert_eq!(settings.sysroot, Some("/late".into()));
        assert_eq!(settings.debug_dirs, ["/a", "/b"].map(PathBuf::from));
    }
}
