package sbmp

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/hotline-go/hotline/bench/sbmp/pb"
	"github.com/hotline-go/hotline/cacheline"
	"github.com/mus-format/mus-go"
	"google.golang.org/protobuf/proto"
)

var quote = Quote{Symbol: "HTLN.XNAS", Time: 1798194000123456789, Bid: 101.25, Ask: 101.27, Size: 1200, Firm: true}

var order = func() Order {
	o := Order{
		ID: 90210777123, Customer: "customer-48151623@example.com", Placed: 1798194000123456789, Paid: true,
		Tags: []string{"gift", "express", "returning"}, Token: []byte("0123456789abcdef0123456789abcdef"),
		Route: []float64{52.5200, 13.4050, 50.1109, 8.6821, 48.8566, 2.3522},
	}
	for i := range 8 {
		o.Items = append(o.Items, Item{SKU: fmt.Sprintf("SKU-%06d", 7919*i), Quantity: uint32(1 + i), Price: 9.99 * float64(1+i)})
	}
	return o
}()

func BenchmarkQuote(b *testing.B) {
	measure(b, "json", &quote, appendJSON, decodeJSON)
	measure(b, "mus", &quote, appendMUS(QuoteMUS), decodeMUS(QuoteMUS))
	measure(b, "msgp", &quote, (*Quote).MarshalMsg, func(q *Quote, b []byte) error { _, err := q.UnmarshalMsg(b); return err })
	twin := &pb.Quote{Symbol: quote.Symbol, Time: quote.Time, Bid: quote.Bid, Ask: quote.Ask, Size: quote.Size, Firm: quote.Firm}
	measure(b, "vtproto", twin, appendVT, (*pb.Quote).UnmarshalVT)
	measure(b, "sbmp", &quote, (*Quote).AppendBinary, (*Quote).UnmarshalBinary)
}

func BenchmarkOrder(b *testing.B) {
	measure(b, "json", &order, appendJSON, decodeJSON)
	measure(b, "mus", &order, appendMUS(OrderMUS), decodeMUS(OrderMUS))
	measure(b, "msgp", &order, (*Order).MarshalMsg, func(o *Order, b []byte) error { _, err := o.UnmarshalMsg(b); return err })
	twin := &pb.Order{Id: order.ID, Customer: order.Customer, Placed: order.Placed, Paid: order.Paid, Tags: order.Tags, Token: order.Token, Route: order.Route}
	for _, item := range order.Items {
		twin.Items = append(twin.Items, &pb.Item{Sku: item.SKU, Quantity: item.Quantity, Price: item.Price})
	}
	measure(b, "vtproto", twin, appendVT, (*pb.Order).UnmarshalVT)
	measure(b, "sbmp", &order, (*Order).AppendBinary, (*Order).UnmarshalBinary)
}

// measure times encoding into a reused buffer, and that followed by decoding
// into a zero struct, on every CPU.
func measure[T any](b *testing.B, name string, v *T, encode func(*T, []byte) ([]byte, error), decode func(*T, []byte) error) {
	for _, op := range []string{"encode", "roundtrip"} {
		b.Run("op="+op+"/impl="+name, func(b *testing.B) {
			b.ReportAllocs()
			roundTrip := op == "roundtrip"
			b.RunParallel(func(pb *testing.PB) {
				buf, got := make([]byte, 0, 4096), cacheline.New[T]()
				var err error
				for err == nil && pb.Next() {
					if buf, err = encode(v, buf[:0]); err == nil && roundTrip {
						*got = *new(T)
						err = decode(got, buf)
					}
				}
				if err != nil || roundTrip && len(buf) > 0 && !equal(got, v) {
					b.Errorf("got %v, %v; want %v", got, err, v)
				}
			})
		})
	}
}

func equal(a, b any) bool {
	if m, ok := a.(proto.Message); ok {
		return proto.Equal(m, b.(proto.Message))
	}
	return reflect.DeepEqual(a, b)
}

func appendJSON[T any](v *T, _ []byte) ([]byte, error) { return json.Marshal(v) }
func decodeJSON[T any](v *T, b []byte) error           { return json.Unmarshal(b, v) }

func appendMUS[T any](s mus.Serializer[T]) func(*T, []byte) ([]byte, error) {
	return func(v *T, b []byte) ([]byte, error) {
		n := s.Size(*v)
		b = slices.Grow(b, n)[:n]
		s.Marshal(*v, b)
		return b, nil
	}
}

func decodeMUS[T any](s mus.Serializer[T]) func(*T, []byte) error {
	return func(v *T, b []byte) (err error) {
		*v, _, err = s.Unmarshal(b)
		return err
	}
}

type vtMessage interface {
	SizeVT() int
	MarshalToSizedBufferVT([]byte) (int, error)
}

func appendVT[M vtMessage](m M, b []byte) ([]byte, error) {
	n := m.SizeVT()
	b = slices.Grow(b, n)[:n]
	_, err := m.MarshalToSizedBufferVT(b)
	return b, err
}
