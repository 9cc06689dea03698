# The dh add-on "dwindex", which dh-sequence-dwindex in Build-Depends turns on.

use strict;
use warnings;
use Debian::Debhelper::Dh_Lib;

# Not every sequence has dh_dwz. Just before dh_strip would be too early in compat 11, where
# `--with dwz` then puts dh_dwz in between.
insert_after('dh_strip', 'dh_dwindex');

1;
