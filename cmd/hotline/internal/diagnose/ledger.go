package diagnose

import (
	"cmp"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A Ledger accounts for all the CPUs that a run could have used.
type Ledger struct {
	CPUs float64 `json:"cpus"`
	Rows []Row   `json:"rows"` // the largest first; they add up to CPUs
	// Modelled says that the rows are predicted. They have no intervals of their own then.
	Modelled bool `json:"modelled,omitempty"`
}

// A Row is one account of a [Ledger].
type Row struct {
	Account Cause   `json:"account"`
	CPUs    float64 `json:"cpus"`
	// Low to High is the 95% interval that the number of samples and looks allows.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	Idle float64 `json:"idle_cpus,omitempty"` // the part of CPUs that was not busy
	// Subject is the largest of the account's sites, and Sites their number.
	Subject string `json:"subject,omitempty"`
	Sites   int    `json:"sites,omitempty"`
	// Call is the function through which most of a kernel account is reached.
	Call string `json:"call,omitempty"`
}

// Of returns the CPUs in an account.
func (l *Ledger) Of(account Cause) float64 {
	if i := slices.IndexFunc(l.Rows, func(r Row) bool { return r.Account == account }); i >= 0 {
		return l.Rows[i].CPUs
	}
	return 0
}

// A ledger holds the sites to which CPUs have been booked.
type ledger struct {
	cpus  float64
	sites []*site // in the order of their making
	byKey map[siteKey]*site
	// unplaced is the busy CPUs that no stack accounts for.
	unplaced float64
	// vacantMoments is the number of looks behind the idle CPUs' accounts.
	vacantMoments int
}

type siteKey struct {
	account Cause
	key     string
}

// A site is one thing that could be changed, within one account.
type site struct {
	account Cause
	subject string // if empty, its heaviest caller's function
	// unfixable says that it is no finding however large it is, such as the
	// searching of a scheduler that has nothing to run.
	unfixable bool

	busy, idle float64 // CPUs
	// base is the part of busy that is there on one CPU too. It is measured if there
	// was a run on one CPU, and otherwise follows from the kind of work.
	base float64
	// alone is base as it was measured, before any allowance.
	alone float64
	// doubt is the part of busy that lies within the timing's interval.
	doubt float64
	// ceiling is the most gain that the number of goroutines allows, or zero.
	ceiling float64

	stacks     map[evidence.StackID]float64 // the parts of their time that were booked here
	activities [evidence.Activities]float64 // CPUs
	claims     []claim                      // its contended accesses
	callers    map[position]*caller
	// describe adds what was seen, and the cure, to the site's finding.
	describe func(*Finding)
}

func (s *site) cpus() float64 { return s.busy + s.idle }

// loss returns the CPUs that the site costs beyond what it costs on one CPU.
func (s *site) loss() float64 { return max(0, s.cpus()-s.base) }

// site returns the site with this key in an account, and makes it if it is new.
func (l *ledger) site(account Cause, key string) *site {
	s := l.byKey[siteKey{account, key}]
	if s == nil {
		s = &site{account: account, stacks: map[evidence.StackID]float64{}, callers: map[position]*caller{}}
		l.byKey[siteKey{account, key}], l.sites = s, append(l.sites, s)
	}
	return s
}

// remainder returns an account's site for what belongs to no place in the program.
func (l *ledger) remainder(account Cause) *site {
	s := l.site(account, "")
	s.unfixable = true
	return s
}

// book moves up to a part of a stack's time to a site, with its cost on one CPU.
func (a *analysis) book(s *site, id evidence.StackID, part float64) {
	st := &a.stacks[id]
	part = min(part, st.left)
	if st.left -= part; part*st.cpus > 0 {
		s.stacks[id] += part
	}
	s.busy += part * st.cpus
	s.activities[st.activity] += part * st.cpus
	if a.speedup > 0 {
		s.base, s.alone = s.base+part*st.base, s.alone+part*st.base
	} else if !st.spins() && scalesByItself(st.activity, s.account) {
		s.base += part * st.cpus
	}
}

// bookExcess moves some CPUs from a stack to a site. They are contention, and
// what the stack costs on one CPU stays behind as work.
func (a *analysis) bookExcess(s *site, id evidence.StackID, cpus float64) {
	st := &a.stacks[id]
	if cpus = min(cpus, st.cpus*st.left); cpus > 0 {
		part := cpus / st.cpus
		st.left, s.stacks[id], s.busy = st.left-part, s.stacks[id]+part, s.busy+cpus
		s.activities[st.activity] += cpus
	}
}

// scalesByItself reports whether an activity takes as long on many CPUs as on
// one, as far as can be told without timing both: each P does it by itself.
func scalesByItself(act evidence.Activity, account Cause) bool {
	switch act {
	case evidence.Stopping, evidence.Assisting, evidence.Searching, evidence.Threading, evidence.Yielding, evidence.Signalling:
		return false
	}
	return account == GC || account == Scheduler || account == Kernel || account == StackGrowth
}

// An account sums up its sites.
type account struct {
	sites            []*site // the largest first
	busy, idle, base float64
	// loss is that of the sites that could be fixed, and sureLoss its lower bound.
	loss, sureLoss float64
	low, high      float64
}

func (c *account) cpus() float64 { return c.busy + c.idle }

func (a *analysis) accounts() map[Cause]*account {
	accounts := map[Cause]*account{}
	var idle float64
	for _, cause := range allAccounts {
		accounts[cause] = new(account)
	}
	for _, s := range a.sites {
		if c := accounts[s.account]; s.cpus() > 0 {
			c.sites, c.busy, c.idle, c.base = append(c.sites, s), c.busy+s.busy, c.idle+s.idle, c.base+s.base
			idle += s.idle
		}
		if c := accounts[s.account]; !s.unfixable {
			c.loss, c.sureLoss = c.loss+s.cpus()-s.base, c.sureLoss+s.cpus()-s.base-s.doubt
		}
	}
	for cause, c := range accounts {
		slices.SortStableFunc(c.sites, func(p, q *site) int { return cmp.Compare(q.cpus(), p.cpus()) })
		busyLow, busyHigh := interval(c.busy, a.busy, float64(a.samples))
		idleLow, idleHigh := interval(c.idle, idle, float64(a.vacantMoments))
		if cause == Throttling || cause == CPUWait { // the kernel counts these exactly
			idleLow, idleHigh = c.idle, c.idle
		}
		c.low, c.high = busyLow+idleLow, busyHigh+idleHigh
		c.loss, c.sureLoss = max(0, c.loss), max(0, c.sureLoss-(c.cpus()-c.low))
		if cause == Imbalance && a.speedup > 0 {
			// Uneven work is uneven in every run, so the timed ones must have lost as much.
			most := max(0, a.cpus-a.run.Scaling.Low*a.busyOnOne)
			c.loss, c.sureLoss = min(c.loss, most), min(c.sureLoss, most)
		}
	}
	return accounts
}

// interval returns the bounds of a part of a whole that was seen in n trials.
// With none, the part was measured in some other way.
func interval(part, whole, n float64) (low, high float64) {
	if n == 0 || whole <= 0 {
		return part, part
	}
	low, high = stats.Wilson(min(1, part/whole)*n, n, alpha)
	return min(part, low*whole), max(part, high*whole)
}

// wanted returns the CPUs that the program had work for: the one denominator.
func (a *analysis) wanted() float64 {
	return max(a.cpus-a.remainder(NoDemand).cpus(), min(1, a.cpus))
}

// gain returns the speed-up from curing a site: the CPUs that it takes go to the
// rest of the busy time, which is what gets operations done.
func (a *analysis) gain(busy, idle, ceiling float64) float64 {
	rest := max(0, a.busy-busy)
	if ceiling <= 0 {
		ceiling = maxGain
	}
	if rest == 0 {
		return ceiling
	}
	return min(1+(busy+idle)/rest, ceiling)
}

// rows returns the ledger for a report, or nil if no time was measured.
func (a *analysis) rows() *Ledger {
	if a.cpus <= 0 {
		return nil
	}
	l := &Ledger{CPUs: round(a.cpus, 3), Modelled: a.run.Model != nil}
	accounts := a.accounts()
	for _, cause := range allAccounts {
		c := accounts[cause]
		row := Row{Account: cause, CPUs: round(c.cpus(), 3), Low: round(c.low, 3), High: round(c.high, 3), Idle: round(c.idle, 3)}
		for _, s := range c.sites {
			if s.unfixable && len(s.callers) == 0 && s.subject == "" {
				continue
			}
			if row.Sites++; row.Sites == 1 && s.cpus() >= largeSite*c.cpus() {
				row.Subject = a.subjectOf(s)
				if cause == Kernel {
					row.Call = a.kernelCall(s)
				}
			}
		}
		if row.CPUs > 0 {
			l.Rows = append(l.Rows, row)
		}
	}
	slices.SortStableFunc(l.Rows, func(p, q Row) int { return cmp.Compare(q.CPUs, p.CPUs) })
	return l
}
