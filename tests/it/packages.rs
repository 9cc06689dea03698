//! Real packages, built by each distribution's own tools with the files under `packaging/`.

use crate::embedding::is_root;
use crate::support::{Scratch, gdb, require};

/// Has the tools find what is installed under `stage`, and nothing on the system changed.
const STAGED: &str = "export PATH=$PWD/stage/usr/bin:$PATH PERL5LIB=$PWD/stage/usr/share/perl5 HOME=$PWD XDG_CACHE_HOME=$PWD/cache SOURCE_DATE_EPOCH=1577836800; top=$PWD";

const INSTALL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/install");

/// With dwindex and the files for `tool` under `stage`, and the package's source in `source`.
fn staged(tool: &str) -> Scratch {
    Scratch::with(&format!(
        "DESTDIR=$PWD/stage '{INSTALL}' --prefix /usr --program $(command -v dwindex) {tool}
         cp -r $SRC/package source; cp -r $SRC/cpp source"
    ))
}

/// Runs `build` in a fresh copy of the source. It leaves the packages in `$out`.
fn build(scratch: &Scratch, build: &str, out: &str) -> String {
    // For a new gdb, programs get version 9, which dwz would drop.
    let gdb = gdb::newest().path.display();
    scratch.sh(&format!(
        "exec 2>&1; export GDB='{gdb}'; {STAGED}; out=$PWD/{out}; rm -rf work; mkdir $out work; cp -r source work; cd work/source
         {build}"
    ))
}

/// Builds the packages twice, and checks what `unpack` makes of each `$package`.
fn check(scratch: &Scratch, command: &str, unpack: &str, has_common_file: bool) {
    let log = build(scratch, command, "first");
    assert!(!log.contains("dwindex: "), "{log}");
    // So that a time that leaked into a package would differ.
    std::thread::sleep(std::time::Duration::from_secs(1));
    build(scratch, command, "second");
    scratch.silently("diff -r first second");
    scratch.sh(&format!("mkdir root; cd root; for package in ../first/*; do {unpack}; done"));

    let common = scratch.sh("find root -type f -path '*/.dwz/*'");
    assert_eq!(common.lines().count(), usize::from(has_common_file), "{common}");
    // gdb finds it by its build ID, as the path in the link is not installed.
    for file in common.lines() {
        let id = build_id(scratch, file);
        let link = format!("root/usr/lib/debug/.build-id/{}/{}.debug", &id[..2], &id[2..]);
        scratch.sh(&format!("mkdir -p $(dirname {link}); test -e {link} || ln -sr {file} {link}"));
    }
    for (file, query, answer) in [
        ("bin/one", "info scope run", "Symbol"),
        ("bin/two", "ptype geo::Point", "int x;"),
        ("lib/libshapes.so.1", "break paint", "2 locations"),
    ] {
        check_debugging(scratch, &format!("root/usr/{file}"), query, answer);
    }
    assert_eq!(scratch.section("root/usr/share/shapes/sample", ".gdb_index"), None);
}

fn build_id(scratch: &Scratch, file: &str) -> String {
    scratch.sh(&format!("readelf -n {file} | sed -n 's/.*Build ID: //p' | head -1")).trim().into()
}

fn check_debugging(scratch: &Scratch, file: &str, query: &str, answer: &str) {
    assert_eq!(scratch.section(file, ".debug_info"), None, "{file}");
    let id = build_id(scratch, file);
    let debug_file = format!("root/usr/lib/debug/.build-id/{}/{}.debug", &id[..2], &id[2..]);
    assert_eq!(build_id(scratch, &debug_file), id);
    let link = scratch.section(file, ".gnu_debuglink").unwrap();
    let crc = crc32fast::hash(&scratch.read(&debug_file));
    assert_eq!(link.last_chunk(), Some(&crc.to_ne_bytes()), "{file}");
    scratch.sh(&format!("dwindex verify --root root {debug_file}"));

    let load = format!("file {file}");
    let commands =
        ["set debug-file-directory root/usr/lib/debug", &load, query, "maint print objfiles"];
    let text = gdb::newest().session(scratch, &commands.map(String::from));
    assert!(text.contains(".gdb_index: version") && text.contains(answer), "{file}: {text}");
}

const DPKG: &str = "dpkg-buildpackage -b -uc -d; mv ../*.deb $out";

fn debian(change: &str, has_common_file: bool) {
    require!("dh", "dpkg-buildpackage", "dwz");
    let scratch = staged("debhelper");
    scratch.sh(&format!("cd source/debian; {change}"));
    check(&scratch, DPKG, "dpkg-deb -x $package .", has_common_file);
}

#[test]
fn debian_compat_13() {
    debian("", true);
}

#[test]
fn debian_compat_11() {
    debian("sed -i 's/= 13/= 11/' control", false);
}

#[test]
fn debian_compat_11_with_dwz() {
    debian("sed -i 's/= 13/= 11/' control; sed -i 's/dh $@/& --with dwz/' rules", true);
}

#[test]
fn debian_without_stripping() {
    require!("dh", "dpkg-buildpackage");
    let scratch = staged("debhelper");
    scratch.sh(
        "cd source/debian; sed -i 's/, dh-sequence-dwindex//' control; sed -i 's/dh $@/& --with dwindex/' rules
         printf 'override_dh_dwindex:\\n\\techo signature >>debian/shapes/usr/bin/one\\n\\tdh_dwindex -Xtwo -- --format lldb\\n' >>rules",
    );
    let log = build(&scratch, &format!("DEB_BUILD_OPTIONS=nostrip {DPKG}"), "out");
    assert!(log.contains("not indexed: debian/shapes/usr/bin/one"), "{log}");
    scratch.sh("dpkg-deb -x out/*.deb root");
    assert!(scratch.section("root/usr/lib/libshapes.so.1", ".debug_names").is_some());
    let crc = |file| crc32fast::hash(&scratch.read(file));
    assert_eq!(crc("root/usr/lib/libshapes.so.1"), crc("work/source/libshapes.so.1"));
    for file in ["bin/one", "bin/two", "share/shapes/sample"] {
        assert_eq!(scratch.section(&format!("root/usr/{file}"), ".gdb_index"), None);
    }
}

const RPMBUILD: &str = "rpmbuild -bb --load $top/stage/usr/lib/rpm/macros.d/macros.dwindex \
    -D \"_topdir $PWD/rpm\" -D \"_dbpath $PWD/db\" -D \"_tmppath $PWD\" -D \"_sourcedir $PWD\" \
    -D '_find_debuginfo_dwz_opts --run-dwz' -D '_include_gdb_index 1' -D '_buildhost host' \
    -D 'use_source_date_epoch_as_buildtime 1' -D 'clamp_mtime_to_source_date_epoch 1' \
    -D '__arch_install_post touch $HOME/checked' shapes.spec; mv rpm/RPMS/*/*.rpm $out";

#[test]
fn rpm() {
    require!("rpmbuild", "rpm2cpio", "find-debuginfo", "dwz", "eu-strip", "cpio", "file");
    let scratch = staged("rpm");
    check(&scratch, RPMBUILD, "rpm2cpio $package | cpio -id", true);
    // What the distribution does at that point is still done.
    assert!(scratch.path("checked").exists());
}

fn makepkg() -> String {
    // It refuses to run as root.
    let as_user = match is_root() {
        true => {
            "chmod 755 $top; chown -R nobody ..; setpriv --reuid=nobody --regid=nogroup --clear-groups"
        }
        false => "",
    };
    format!(
        "cp -rs /usr/share/makepkg ../library; cp $top/stage/usr/share/makepkg/tidy/* ../library/tidy
         export LIBRARY=$PWD/../library MAKEPKG_LIBRARY=$PWD/../library PACMAN=true
         {as_user} makepkg -d; mv *.pkg.tar* $out"
    )
}

#[test]
fn arch() {
    require!("makepkg", "bsdtar", "debugedit", "fakeroot");
    check(&staged("makepkg"), &makepkg(), "bsdtar -xf $package", false);
}

#[test]
fn arch_with_other_options() {
    require!("makepkg", "bsdtar", "debugedit", "fakeroot");
    for (options, indexed) in [
        ("debug !strip", "./usr/bin/one\n./usr/bin/two\n./usr/lib/libshapes.so.1\n"),
        ("debug strip !dwindex", ""),
    ] {
        let scratch = staged("makepkg");
        scratch.sh(&format!("sed -i 's/debug strip/{options}/' source/PKGBUILD"));
        build(&scratch, &makepkg(), "out");
        let found = scratch
            .sh("mkdir root; cd root; for package in ../out/*; do bsdtar -xf $package; done
             grep -rlF .gdb_index . | sort");
        assert_eq!(found, indexed, "{options}");
    }
}

#[test]
fn a_failed_write_stops_a_package_build() {
    require!("dh", "dpkg-buildpackage", "rpmbuild", "makepkg", "bsdtar");
    for (tool, command) in [("debhelper", DPKG), ("rpm", RPMBUILD), ("makepkg", &makepkg())] {
        let scratch = staged(tool);
        scratch.sh("cd stage/usr/bin; mv dwindex real");
        scratch.write(
            "stage/usr/bin/dwindex",
            "#!/bin/bash\nulimit -f 1; exec -a gdb-add-index real \"$@\"\n",
        );
        let log = scratch.run(&format!(
            "chmod 755 stage/usr/bin/dwindex; {STAGED}; mkdir work; mv source work; cd work/source; out=$top; {command}"
        ));
        assert!(log.status != 0 && log.stderr.contains("file size limit"), "{tool}: {log:?}");
        assert_eq!(scratch.sh("find . -name '*.deb' -o -name '*.rpm' -o -name '*.pkg.tar*'"), "");
    }
}

#[test]
fn one_command_installs_all_under_a_prefix() {
    require!("groff");
    let scratch = Scratch::with_program();
    let install = format!(
        "umask 077; DESTDIR=\"$PWD/a root\" '{INSTALL}' --prefix /opt/x --program $(command -v dwindex)"
    );
    // The second is an upgrade, and a staged tree must work wherever it is moved.
    scratch.silently(&format!("{install}; {install}; mv 'a root' root"));
    assert_eq!(scratch.sh("ls root; find root/opt ! -perm -444; find root -xtype l"), "opt\n");
    scratch.silently(
        "x=root/opt/x; $x/bin/dwindex-cc -g $SRC/c/*.c -o c; $x/bin/dwindex-c++ -g $SRC/cpp/*.cc -o cpp
         $x/libexec/dwindex/gdb-add-index prog
         dwindex man | cmp - $x/share/man/man1/dwindex.1
         dwindex completions bash | cmp - $x/share/bash-completion/completions/dwindex
         dwindex completions zsh | cmp - $x/share/zsh/site-functions/_dwindex
         dwindex completions fish | cmp - $x/share/fish/vendor_completions.d/dwindex.fish",
    );
    assert!(["c", "cpp", "prog"].iter().all(|file| scratch.section(file, ".gdb_index").is_some()));
    assert!(scratch.sh("root/opt/x/bin/dwindex-gdb --version").starts_with("GNU gdb"));
    for arguments in ["--prefix relative", "--prefix", "pacman"] {
        assert_eq!(scratch.run(&format!("DESTDIR=$PWD/no '{INSTALL}' {arguments}")).status, 2);
    }
    assert!(!scratch.path("no").exists());
}

#[test]
fn the_manual_page_names_every_variable_of_the_manual() {
    require!("groff");
    let scratch = Scratch::new();
    let page = scratch.sh("dwindex man | groff -man -Tascii -P-cbou");
    let (_, environment) = page.split_once("\nENVIRONMENT\n").unwrap();
    let variables = scratch.sh("cd $SRC/../docs; grep -oh 'DWINDEX_[A-Z_]*' commands.md gdb.md");
    for variable in variables.lines() {
        assert!(environment.contains(variable), "{variable}");
    }
    for section in ["DESCRIPTION", "OTHER NAMES", "EXIT STATUS", "EXAMPLES"] {
        assert!(page.contains(&format!("\n{section}\n")), "{section}");
    }
}
