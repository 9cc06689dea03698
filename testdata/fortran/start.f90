program start
  use shapes, only: draw
  integer :: n, doubled
  n = doubled(2)
  call draw(n)
  call second_door(n)
end program start
