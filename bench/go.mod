module github.com/hotline-go/hotline/bench

go 1.26.0

require (
	github.com/hotline-go/hotline v0.0.0
	github.com/puzpuzpuz/xsync/v4 v4.5.1
	github.com/valyala/bytebufferpool v1.0.0
)

require golang.org/x/sys v0.51.0 // indirect

replace github.com/hotline-go/hotline => ../
