module shapes
  implicit none
  type point
    integer :: x, y
  end type point
  integer, parameter :: corners = 4
  integer :: drawn = 6
  type(point) :: origin = point(1, 2)
contains
  subroutine draw(n)
    integer, intent(in) :: n
    call stroke(n)
  contains
    subroutine stroke(m)
      integer, intent(in) :: m
      drawn = drawn + m * corners
    end subroutine stroke
  end subroutine draw
end module shapes
