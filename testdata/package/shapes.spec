%{?dwindex_debuginfo}

Name: shapes
Version: 1
Release: 1
Summary: Two programs and a library
License: MIT OR Apache-2.0

%description
For tests.

%debug_package

%prep
%setup -q -c -T
cp -r %{_sourcedir}/Makefile %{_sourcedir}/cpp .

%build
make CXXFLAGS='-g -O1'

%install
make install DESTDIR=%{buildroot}

%files
/usr/bin/*
/usr/lib/libshapes.so.1
/usr/share/shapes
