module github.com/hotline-go/hotline/bench

go 1.26.0

require github.com/hotline-go/hotline v0.0.0

replace github.com/hotline-go/hotline => ../
