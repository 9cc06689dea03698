ptype struct point
ptype struct opaque
ptype box_t
ptype callback_t
ptype enum color
ptype union word
ptype struct state
whatis the_opaque
print sizeof(struct opaque)
print *the_opaque
print GREEN
print NAMELESS_SECOND + 0
print shape_count
print paint
print greeting
print storage
print 'area.c'::area_state
info address per_thread
info address leaf_function
info scope leaf_function
break area
break helper
break twice
break leaf_function
break renamed
break renamed_in_assembler
break twin_two
break never_called
break in_assembler
break leaf.c:11
break shapes.h:13
info line leaf_function
info line *leaf_function
info line *area
info line *twin_two
info line *in_assembler
info symbol leaf_function
list leaf_function
complete break leaf_
complete print shape_
complete ptype struct opa
info functions twin
info functions helper
info variables _state
info types state
info types callback
info types ^long
info types ^unsigned short$
print no_such_name
