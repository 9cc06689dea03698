ptype geo::Point
ptype geo::Canvas
ptype geo::Canvas::Layer
ptype geo::Box<int>
ptype geo::Record
ptype geo::Unit
ptype shortcut::Point
ptype geo
print sizeof(geo::Canvas)
print geo::Point::dimensions
print geo::Canvas::instances
print geo::right
print geo::Unit::foot
print side
print last_record
print hidden_in_canvas
print '(anonymous namespace)::hidden_in_run'
ptype Holder<const char *>
ptype Holder<unsigned long>
ptype Holder<long unsigned int>
ptype Holder<Holder<short> >
ptype 'Holder<int (*)(long)>'
ptype 'Holder<short [3]>'
ptype Letter<'a'>
ptype Count<3, true>
ptype 'Signature<void(long)>'
ptype Number
whatis member_holder
print Count<3, true>::value
break geo::Canvas::paint
break geo::Canvas::paint(const char *)
break paint
break -qualified paint
break geo::Canvas::~Canvas
break geo::Point::norm
break geo::Point::operator<
break geo::Box<int>::get
break scaled
break geo::scaled
break geo::v2::versioned
break unshared
break first
break larger<long>
break larger
break Letter<'a'>::code
break Holder<const char *>::size
break Number::operator char const*
break Number::operator()<long>
break _Z13use_templatesi
break geo.h:6
break templates.cc:29
info line use_templates
info line *use_templates
info address geo::Canvas::instances
list geo::v2::versioned
complete break geo::Canvas::pa
complete break use_t
complete ptype Hold
info functions paint
info functions ::size
info variables holder
info types Holder
info types Hidden
info types ^geo$
info types geo::Point
print no_such_name
break Holder::size
break geo::Box::get
break Number::operator()
ptype Holder
complete break larg
break Outer::inner<int>
break Outer<long>::inner
break Outer<long>::operator-
break operator<
print variable_label
print declared_label
break inlined_label
