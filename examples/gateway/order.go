package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

const (
	maxOrderBytes = 64 << 10
	maxQuantity   = 100
)

type order struct {
	Items []struct {
		Product  int `json:"product"`
		Quantity int `json:"quantity"`
	} `json:"items"`
	Address string `json:"address"`
}

// order checks an order, and forwards it in canonical form so that the backend
// cannot read it differently.
func (g *gateway) order(w http.ResponseWriter, r *http.Request, client *Client) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxOrderBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("an order may have %d bytes", maxOrderBytes))
		return
	}
	if err == nil {
		body, err = canonicalOrder(body)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	g.forward(w, r, &call{client: client, body: body})
}

func canonicalOrder(body []byte) ([]byte, error) {
	var o order
	if err := json.Unmarshal(body, &o); err != nil {
		return nil, fmt.Errorf("not an order: %w", err)
	}
	if len(o.Items) == 0 || o.Address == "" {
		return nil, errors.New("an order needs items and an address")
	}
	for i, item := range o.Items {
		if item.Quantity < 1 || item.Quantity > maxQuantity {
			return nil, fmt.Errorf("item %d: the quantity must be from 1 to %d", i+1, maxQuantity)
		}
	}
	return json.Marshal(&o)
}
