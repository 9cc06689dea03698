#include "geo.h"

// Also defined, differently, in canvas.cc.
namespace {
struct Hidden { char small; };
Hidden hidden_in_run;
}

namespace shortcut = geo;
geo::Record last_record;
geo::Unit unit = geo::Unit::foot;

int run(int n) {
    geo::Canvas canvas;
    geo::Point point = {n, shortcut::right};
    geo::Box<int> box = {geo::Point::dimensions};
    hidden_in_run.small += point < point;
    return canvas.paint("x") + point.norm() + box.get() + geo::scaled(n) + use_templates(n) + geo::versioned(n);
}
