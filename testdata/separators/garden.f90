module garden
  integer :: beds = 4
  interface
    module subroutine water(n)
      integer, intent(in) :: n
    end subroutine water
  end interface
end module garden
