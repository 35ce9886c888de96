module github.com/hotline-go/hotline/bench

go 1.26.0

require github.com/hotline-go/hotline v0.0.0

require (
	github.com/puzpuzpuz/xsync/v4 v4.5.1 // indirect
	github.com/valyala/bytebufferpool v1.0.0 // indirect
)

replace github.com/hotline-go/hotline => ../
