show language
list
print shapes::drawn
print shapes::origin
print shapes::corners
ptype point
ptype doubled
break shapes::draw
break draw
break stroke
break shapes::draw::stroke
break first_door
break second_door
break doubled
break start
break legacy.f90:11
info line doubled
complete break shapes::dr
info modules
info module functions
info module variables
info functions door
info types point
print no_such_name
