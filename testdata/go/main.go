package main

import "example/shapes/geo"

var Total = 5

func main() {
	Total += geo.Origin.Norm()
}
