show language
print main.Total
print 'main.Total'
print 'example/shapes/geo.Origin'
ptype 'example/shapes/geo.Point'
ptype 'runtime.g'
break main.main
break 'example/shapes/geo.(*Point).Norm'
break runtime.gopanic
break geo.go:9
info line main.main
info line runtime.gopanic
complete break runtime.gopa
info functions Norm
info variables geo.Origin
info types geo.Point
print no_such_name
