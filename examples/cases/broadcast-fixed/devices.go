// Package devices passes commands to devices that wait for them.
package devices

import "sync"

// A Command is answered on Reply.
type Command struct {
	Firmware []byte
	Reply    chan<- [16]byte
}

// A Hub has a mailbox for each device.
type Hub struct {
	mu      sync.Mutex
	arrived []sync.Cond
	boxes   [][]*Command
}

// NewHub returns a Hub for devices numbered from zero.
func NewHub(devices int) *Hub {
	h := &Hub{arrived: make([]sync.Cond, devices), boxes: make([][]*Command, devices)}
	for device := range h.arrived {
		h.arrived[device].L = &h.mu
	}
	return h
}

// Send leaves a command for a device.
func (h *Hub) Send(device int, c *Command) {
	h.mu.Lock()
	h.boxes[device] = append(h.boxes[device], c)
	h.mu.Unlock()
	h.arrived[device].Signal()
}

// Receive waits for the device's next command.
func (h *Hub) Receive(device int) *Command {
	h.mu.Lock()
	defer h.mu.Unlock()
	for len(h.boxes[device]) == 0 {
		h.arrived[device].Wait()
	}
	box := h.boxes[device]
	c := box[0]
	h.boxes[device] = append(box[:0], box[1:]...)
	return c
}
