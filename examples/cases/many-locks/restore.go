// Package restore loads a shop's backup into its twelve tables.
package restore

import (
	"crypto/sha512"
	"sync"
)

// A Table takes rows from many goroutines.
type Table interface{ Insert(row []byte) }

// Tables returns empty tables, in the order in which a backup holds them.
func Tables() []Table {
	return []Table{
		new(Users), new(Vendors), new(Products), new(Coupons), new(Carts), new(Orders),
		new(Invoices), new(Payments), new(Refunds), new(Shipments), new(Reviews), new(Tickets),
	}
}

// A digest sums up a table, whatever the order of its rows.
type digest [sha512.Size]byte

func fingerprint(row []byte) digest { return sha512.Sum512(row) }

func (d *digest) add(row digest) {
	for i := range d {
		d[i] ^= row[i]
	}
}

type Users struct {
	mu  sync.Mutex
	sum digest
}

func (t *Users) Insert(row []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum.add(fingerprint(row))
}

type Vendors struct {
	mu  sync.Mutex
	sum digest
}

func (t *Vendors) Insert(row []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum.add(fingerprint(row))
}

type Products struct {
	mu  sync.RWMutex
	sum digest
}

func (t *Products) Insert(row []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum.add(fingerprint(row))
}

type Coupons struct {
	mu  sync.Mutex
	sum digest
}

func (t *Coupons) Insert(row []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum.add(fingerprint(row))
}

type Carts struct {
	mu  sync.Mutex
	sum digest
}

func (t *Carts) Insert(row []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum.add(fingerprint(row))
}

type Orders struct {
	mu  sync.RWMutex
	sum digest
}

func (t *Orders) Insert(row []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum.add(fingerprint(row))
}

type Invoices struct {
	mu  sync.Mutex
	sum digest
}

func (t *Invoices) Insert(row []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum.add(fingerprint(row))
}

type Payments struct {
	mu  sync.Mutex
	sum digest
}

func (t *Payments) Insert(row []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum.add(fingerprint(row))
}

type Refunds struct {
	mu  sync.RWMutex
	sum digest
}

func (t *Refunds) Insert(row []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum.add(fingerprint(row))
}

type Shipments struct {
	mu  sync.Mutex
	sum digest
}

func (t *Shipments) Insert(row []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum.add(fingerprint(row))
}

type Reviews struct {
	mu  sync.Mutex
	sum digest
}

func (t *Reviews) Insert(row []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum.add(fingerprint(row))
}

type Tickets struct {
	mu  sync.RWMutex
	sum digest
}

func (t *Tickets) Insert(row []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum.add(fingerprint(row))
}
