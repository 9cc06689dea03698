ptype struct packet
ptype enum state
print BUSY
whatis last_packet
info address last_packet
info line handle
info line set_up
info line *handle
info line *set_up
break handle
break bare.c:15
info functions set_
info variables state
