subroutine first_door(n)
  integer :: n, tally
  common /ledger/ tally
  tally = tally + n
entry second_door(n)
  n = n + 1
end subroutine first_door

integer function doubled(n)
  integer :: n
  doubled = 2 * n
end function doubled
