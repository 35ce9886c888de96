package sbmp_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/hotline-go/hotline/sbmp"
	"github.com/hotline-go/hotline/sbmp/internal/sample"
)

// The methods of sample.Order were written by "hotline gen -type Order -version 2".
func Example() {
	sent := sample.Order{ID: 7, Symbol: "GO", Quantity: 100}
	message, err := sent.AppendBinary(nil)
	if err != nil {
		log.Fatal(err)
	}
	var got sample.Order
	if err := got.UnmarshalBinary(message); err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(message), "bytes:", got.Symbol, got.Quantity)
	fmt.Println(got.UnmarshalBinary(message[:15]))
	// Output:
	// 33 bytes: GO 100
	// sbmp: malformed message: Order.Symbol claims a length of 2, too long for the rest of the message (1 B)
}

func ExampleDecoder() {
	var stream bytes.Buffer
	encoder := sbmp.NewEncoder(&stream)
	for _, symbol := range []string{"GO", "NOGO"} {
		if err := encoder.Encode(&sample.Order{Symbol: symbol}); err != nil {
			log.Fatal(err)
		}
	}

	decoder := sbmp.NewDecoder(&stream)
	for {
		var o sample.Order
		if err := decoder.Decode(&o); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Println(o.Symbol)
	}
	// Output:
	// GO
	// NOGO
}
