# shellcheck shell=bash disable=SC2154
# For makepkg's tidy directory: gives the debug information of a package a debugger index.
# `options=(!dwindex)` turns it off.
#
# makepkg runs these scripts in the order of their names. This one must follow strip.sh, where
# debugedit rewrites the DWARF.

packaging_options+=(dwindex)
tidy_modify+=(tidy_dwindex)

tidy_dwindex() {
    if ! check_option debug y || check_option dwindex n; then
        return 0
    fi
    local root=$pkgdirbase/$pkgbase-debug wanted=(-path '*/usr/lib/debug/*')
    if ! check_option strip y; then
        # Any other ELF file, such as firmware or a test's input, is data whose bytes must stay.
        root=$pkgdir wanted=('(' -perm /111 -o -name '*.so' -o -name '*.so.*' ')')
    fi
    [[ -d $root ]] || return 0

    msg2 'Indexing debug information...'
    # Only under the script's name does dwindex tell a refused file from a failed write.
    # A .gnu_debuglink may lead to a whole unstripped copy, which would not otherwise keep its CRC.
    # shellcheck disable=SC2016
    local index=(bash -c 'exec -a gdb-add-index dwindex "$@"' dwindex --keep-crc --root "$root" --)
    if ! find "$root" -type f "${wanted[@]}" -print0 | xargs -0 -r -n 1 "${index[@]}"; then
        error 'Failed to index debug information.'
        exit 1
    fi
}
