! A module procedure, for its mangled name.
module solver
  implicit none
contains
  subroutine relax(x)
    real, intent(inout) :: x
    x = x / 2
  end subroutine relax
end module solver
