module example/shapes

go 1.18
