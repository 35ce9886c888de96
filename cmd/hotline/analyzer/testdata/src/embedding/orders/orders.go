package orders

// Order has the methods that hotline gen writes.
type Order struct{ ID int }

func (*Order) MarshalBinary() ([]byte, error) { return nil, nil }
func (*Order) sbmpDecode1([]byte) error       { return nil }

// Stamp has a codec that its author wrote.
type Stamp struct{ N int }

func (*Stamp) MarshalBinary() ([]byte, error) { return nil, nil }
