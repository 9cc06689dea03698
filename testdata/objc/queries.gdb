ptype struct tally
ptype struct mark
ptype struct Counter
print objc_tally
break -[Counter add:]
break +[Counter limit]
break run
break counter.m:12
info line run
info functions Counter
info types tally
print no_such_name
