package broken

var _ = missing
