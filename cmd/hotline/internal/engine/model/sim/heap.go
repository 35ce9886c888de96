package sim

const (
	pageSize = 8192
	// tinyStep is the closest that the starts of two tiny objects are told apart.
	tinyStep = 4
	// maxSlots bounds the memory for objects at about 130 MB.
	maxSlots = 4 << 20
)

// A class is a type and the stack that allocated it: objects that are alike.
type class struct{ typ, stack uint32 }

type object struct {
	addr, size uint64
	born       uint64 // the number of the event; zero for no object
	class      class
}

func (o *object) holds(addr uint64) bool { return addr-o.addr < o.size }

// A page holds the latest objects that were allocated in a page of the heap.
// Frees are not reported: memory that is in use belongs to its newest object.
type page struct {
	number  uint64
	slot    uint64   // size class
	step    uint32   // bytes for each element of objects
	objects []object // those that start here
	carried object   // the one that reaches in from an earlier page, or a large one
	wanted  bool
}

// A heap finds the object that holds an address.
type heap struct {
	pages  map[uint64]*page
	recent [1 << 10]*page
	slots  int
	shed   bool // objects have been forgotten to save memory
}

func (h *heap) page(addr uint64) *page {
	number := addr / pageSize
	p := h.recent[number%uint64(len(h.recent))]
	if p == nil || p.number != number {
		if p = h.pages[number]; p != nil {
			h.recent[number%uint64(len(h.recent))] = p
		}
	}
	return p
}

func (h *heap) newPage(addr uint64) *page {
	if p := h.page(addr); p != nil {
		return p
	}
	if h.pages == nil {
		h.pages = map[uint64]*page{}
	}
	p := &page{number: addr / pageSize}
	h.pages[p.number] = p
	h.slots += 4
	return p
}

// add records an object. Its slot is zero if it has pages of its own.
func (h *heap) add(o object, slot uint64) {
	if h.slots > maxSlots {
		h.shrink()
	}
	first := o.addr
	if slot > 0 {
		p := h.newPage(o.addr)
		step := uint32(slot)
		if o.size < slot && slot == 16 || p.slot == 16 && slot == 16 && p.step == tinyStep {
			step = tinyStep
		}
		h.format(p, slot, step)
		p.objects[uint32(o.addr%pageSize)/step] = o
		first += pageSize - o.addr%pageSize
	}
	for addr := first; o.holds(addr) && h.slots <= 2*maxSlots; addr += pageSize {
		h.newPage(addr).carried = o
	}
}

// format prepares a page for a size class. What it held before is dead.
func (h *heap) format(p *page, slot uint64, step uint32) {
	if p.slot == slot && p.step == step {
		return
	}
	old := p.objects
	p.objects = make([]object, (pageSize+step-1)/step)
	h.slots += len(p.objects) - len(old)
	if p.slot == slot { // The first object of the page may not have looked tiny.
		for _, o := range old {
			if o.born != 0 {
				p.objects[uint32(o.addr%pageSize)/step] = o
			}
		}
	}
	p.slot, p.step = slot, step
}

// shrink forgets half of the pages, sparing those that have been asked about.
func (h *heap) shrink() {
	h.shed, h.recent = true, [len(h.recent)]*page{}
	for _, wanted := range []bool{false, true} {
		for number, p := range h.pages {
			if p.wanted == wanted && h.slots > maxSlots/2 {
				h.slots -= len(p.objects) + 4
				delete(h.pages, number)
			}
		}
	}
}

var noObject object

// find returns the object that holds addr, or a zero object if there is none. It is valid
// until the next add.
func (h *heap) find(addr uint64) *object {
	p := h.page(addr)
	if p == nil {
		return &noObject
	}
	p.wanted = true
	found := &noObject
	if p.carried.holds(addr) {
		found = &p.carried
	}
	if p.step > 0 {
		last, reach := int(uint32(addr%pageSize)/p.step), 1
		if p.step == tinyStep {
			reach = 16/tinyStep - 1
		}
		for i := max(0, last-reach); i <= last; i++ {
			if o := &p.objects[i]; o.holds(addr) && o.born > found.born {
				found = o
			}
		}
	}
	return found
}
