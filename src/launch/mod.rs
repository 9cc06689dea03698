//! What `dwindex gdb` does before it becomes gdb: it indexes the files that gdb is about to load,
//! and has gdb find the results without a change to any of those files.
//!
//! ```text
//! arguments -> startup -> files -> serve -> session, script -> watcher
//! ```
//!
//! gdb's [`Arguments`] and init files say what it will load ([`Startup`]). That leads to the files
//! with DWARF ([`files_to_index`]). Their indexes, and inflated copies of compressed debug files,
//! are kept in the [`Cache`]. gdb never sees that: it gets a [`Session`], a directory of links to
//! just the entries that match today's files, which a second process looks after ([`watch`]).
//!
//! A file that is missed here costs only time, because gdb scans it as it always does.

mod arguments;
mod cache;
mod commands;
mod files;
mod installation;
mod libraries;
mod mappings;
mod script;
mod serve;
mod session;
mod size;
mod startup;
mod watcher;

pub use self::arguments::Arguments;
pub use self::cache::Cache;
pub use self::files::files_to_index;
pub use self::installation::Installation;
pub use self::serve::Server;
pub use self::session::Session;
pub use self::size::{DEFAULT_LIMIT, size_limit};
pub use self::startup::Startup;
pub use self::watcher::watch;
