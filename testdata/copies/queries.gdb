break twice ;; info breakpoints
break pick ;; info breakpoints
break lib::pick(unsigned int) ;; info breakpoints
break own ;; info breakpoints
break spread ;; info breakpoints
break Guard ;; info breakpoints
break lib::Guard::Guard ;; info breakpoints
break Stack ;; info breakpoints
break Stack::push ;; info breakpoints
break lib::Stack<int>::as<long> ;; info breakpoints
break third.cc:twice ;; info breakpoints
break shared.h:push ;; info breakpoints
break forgotten
info functions pick
info functions forgotten
info variables counter
list twice
print lib::counter
print &lib::Stack<int>::made
print lib::Limits::most
print lib::loud
print lib::forgotten
print lib::Stack<int>::push
ptype lib::Mode
complete break lib::
complete break lib::Stack<int>::
complete print lib::Stack<long>::
