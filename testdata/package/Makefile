# Two programs and a library, for the tests that build packages. They copy ../cpp beside this.

CXXFLAGS = -g -O1 -ffile-prefix-map=$(CURDIR)=/usr/src/shapes
LDFLAGS = -Wl,--build-id
# Each file needs a build ID of its own.
flags_two = -O0
flags_sample = -O2

all: one two sample

libshapes.so.1: cpp/canvas.cc cpp/templates.cc
	$(CXX) $(CXXFLAGS) $(LDFLAGS) -shared -fPIC -Wl,-soname,$@ $^ -o $@

one two sample: cpp/main.cc cpp/run.cc libshapes.so.1
	$(CXX) $(CXXFLAGS) $(LDFLAGS) $(flags_$@) $^ -o $@

# `sample` is ELF with DWARF, but it is data.
install: all
	install -D -t $(DESTDIR)/usr/bin one two
	install -D -t $(DESTDIR)/usr/lib libshapes.so.1
	install -D -m 644 sample $(DESTDIR)/usr/share/shapes/sample
