! gfortran calls this garden.hose.
submodule (garden) hose
  integer :: used__litres = 7
contains
  module subroutine water(n)
    integer, intent(in) :: n
    call unroll(n)
  end subroutine water
  subroutine unroll(n)
    integer, intent(in) :: n
    used__litres = used__litres + n
  end subroutine unroll
end submodule hose
