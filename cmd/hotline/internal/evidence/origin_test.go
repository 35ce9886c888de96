package evidence

import "testing"

func TestOwnSiteSkipsClosuresInlinedFromElsewhere(t *testing.T) {
	const own, foreign = "/src/shop/cart.go", "/mod/lru/lru.go"
	caller := Frame{Function: "example.com/shop.Checkout.func1", File: own, Line: 9}
	for _, c := range []struct {
		name, file string
		isOwn      bool
	}{
		{"Checkout.Memoize.func2", foreign, false},
		{"Checkout.func1.(*Cache).All.func2", foreign, false},
		{"(*Cart).Add.Cache.Keys.func1.1", foreign, false},
		{"Checkout.Memoize.wrap.func2", foreign, false},
		{"Checkout.Memoize.func2", own, true},
		{"Cart.Total.func1", own, true},
		{"(*Cart).Add.func1", own, true},
		{"Checkout.func1.gowrap1", own, true},
	} {
		run := &Run{Module: "example.com/shop"}
		inner, want := Frame{Function: "example.com/shop." + c.name, File: c.file, Line: 3}, caller
		if c.isOwn {
			want = inner
		}
		if got, _ := run.OwnSite(run.Intern([]Frame{inner, caller})); got != want {
			t.Errorf("%s in %s: the user's site is %v, want %v", c.name, c.file, got, want)
		}
	}
}
