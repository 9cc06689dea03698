show language
ptype pck.point
ptype pck.color
ptype pck.item
print pck.origin
print origin
print pck.paint
print pck.green
print pck.thing
print pck.cells
print pck.alias
print pck.inner.depth
print work.limit
break pck.run
break pck.size
break size
break nested
break pck.run.nested
break in_block
break pck.inner.dive
break pck."+"
break work.counter.add
break step
break pck.absolute
break pck.adb:14
info line pck.inner.dive
complete break pck.si
complete print pck.or
info functions dive
info variables depth
info types pck.po
print no_such_name
