// Package sbmp compares SBMP with other serialization formats.
//
// Every codec is made by its own generator from the structs in this file, or
// from their twins in pb/schema.proto, and set up for speed: fixed-width numbers
// in MUS and Protocol Buffers, and tuples in MessagePack. None aliases its input.
//
// To regenerate them, have hotline and protoc on the PATH.
package sbmp

//go:generate hotline gen -type Quote,Order
//go:generate go tool msgp -io=false -tests=false -o schema_msgp.go
//go:generate go run ./musgen
//go:generate sh -c "protoc --plugin=protoc-gen-go=$(go tool -n protoc-gen-go) --plugin=protoc-gen-vt=$(go tool -n protoc-gen-go-vtproto) --go_out=paths=source_relative:. --vt_out=paths=source_relative,features=marshal+unmarshal+size:. pb/schema.proto"

//msgp:tuple Quote Order Item

// A Quote is a small, flat message.
type Quote struct {
	Symbol   string
	Time     int64
	Bid, Ask float64
	Size     uint32
	Firm     bool
}

// An Order is a nested message.
type Order struct {
	ID       uint64
	Customer string
	Placed   int64
	Paid     bool
	Items    []Item
	Tags     []string
	Token    []byte
	Route    []float64
}

// An Item is a line of an Order.
type Item struct {
	SKU      string
	Quantity uint32
	Price    float64
}
