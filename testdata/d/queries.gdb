show language
print pk.shapes.drawn
print 'pk.shapes.drawn'
print pk.shapes.side
ptype pk.shapes.Point
ptype 'pk.shapes.Side'
break pk.shapes.run
break pk.shapes.Point.norm
break shapes.d:16
info line pk.shapes.run
complete break pk.shapes.r
info functions larger
info variables drawn
info types Point
print no_such_name
