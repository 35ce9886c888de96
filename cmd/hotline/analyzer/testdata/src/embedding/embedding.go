package embedding

import "embedding/orders"

type stored struct { // want `inherits the SBMP codec of Order, so gob and sbmp would drop its field Customer`
	orders.Order
	Customer string
}

type alone struct {
	*orders.Order
	_     int
	cache []byte `sbmp:"-"`
}

var nested struct { // want `its field Note`
	Note string
	alone
}

type named struct {
	Order    orders.Order
	Customer string
}

type hidden struct {
	orders.Order
	Customer string
}

func (*hidden) MarshalBinary(struct{}) {}

type foreign struct {
	orders.Stamp
	Customer string
}
