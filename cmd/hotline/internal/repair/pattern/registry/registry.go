// Package registry lists the patterns. Its tests run them on the cases in each
// pattern's testdata.
package registry

import (
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/narrow"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/number"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/readlock"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/reuse"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/shard"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/pattern/stripe"
)

// All has the patterns. One whose change a reviewer accepts more readily comes earlier.
var All = []pattern.Pattern{
	narrow.Pattern,
	readlock.Pattern,
	number.Pattern,
	stripe.Pattern,
	shard.Pattern,
	reuse.Pattern,
}
