package geo

type Point struct{ X, Y int }

var Origin = &Point{3, 4}

//go:noinline
func (p *Point) Norm() int {
	return p.X*p.X + p.Y*p.Y
}
