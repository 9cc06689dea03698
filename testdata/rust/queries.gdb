show language
ptype shapes::geo::Point
ptype shapes::geo::Shape
ptype shapes::geo::Side
print shapes::geo::ORIGIN
print shapes::PLAIN_NAME
print shapes::geo::Side::Right
print sizeof(shapes::geo::Point)
break shapes::run
break shapes::geo::Point::norm
break shapes::geo::{impl#0}::measure
break shapes::pick
break norm
break shapes.rs:37
info line shapes::run
info line *shapes::run
list shapes::run
complete break shapes::geo::P
info functions shapes::geo
info variables ORIGIN
info types shapes::geo::S
info types ^&shapes
info types ^(shapes
print no_such_name
