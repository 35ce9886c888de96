// This is SBMP by reflection, as package sbmp documents it. It shares no code
// with the generator.

package main

import (
	"bytes"
	"encoding/binary"
	"log"
	"math/rand/v2"
	"reflect"
)

type codec interface {
	MarshalBinary() ([]byte, error)
	UnmarshalBinary([]byte) error
}

var rng = rand.New(rand.NewPCG(1, 2))

// check tests now's codec, for which old is version 1.
func check(old any, now codec) {
	oldValue, value := reflect.ValueOf(old).Elem(), reflect.ValueOf(now).Elem()
	expect := func(what string, want []byte, err error) {
		if got := encode([]byte{2, 0}, value); err != nil || !bytes.Equal(got, want) {
			log.Fatalf("%v, %s: %v\n%#v\n%x\n%x", value.Type(), what, err, now, got, want)
		}
	}
	for range 20 {
		fill(value)
		current, err := now.MarshalBinary()
		expect("encoding", current, err)
		fill(value)
		expect("decoding", current, now.UnmarshalBinary(current))

		fill(oldValue)
		older, upgraded := encode([]byte{1, 0}, oldValue), reflect.New(value.Type()).Elem()
		upgrade(upgraded, oldValue)
		expect("upgrading", encode([]byte{2, 0}, upgraded), now.UnmarshalBinary(older))

		for _, message := range [][]byte{current, older} {
			if cut := rng.IntN(len(message)); now.UnmarshalBinary(message[:cut]) == nil {
				log.Fatalf("%v accepted the first %d bytes of %x", value.Type(), cut, message)
			}
			for range 20 { // must not panic
				damaged := bytes.Clone(message)
				damaged[rng.IntN(len(damaged))] = byte(rng.IntN(5) - 1)
				_ = now.UnmarshalBinary(damaged)
			}
		}
	}
}

func fill(v reflect.Value) {
	switch {
	case v.Kind() == reflect.Bool:
		v.SetBool(rng.IntN(2) == 0)
	case v.CanInt():
		v.SetInt(int64(rng.Uint64()))
	case v.CanUint():
		v.SetUint(rng.Uint64())
	case v.CanFloat():
		v.SetFloat(rng.NormFloat64())
	case v.CanComplex():
		v.SetComplex(complex(rng.Float64(), rng.Float64()))
	case v.Kind() == reflect.String:
		v.SetString("strings!"[rng.IntN(4):][:rng.IntN(4)])
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), rng.IntN(4), 3))
	}
	for _, part := range parts(v) {
		fill(part)
	}
}

// parts returns the fields or elements of v.
func parts(v reflect.Value) (list []reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			list = append(list, v.Field(i))
		}
	case reflect.Array, reflect.Slice:
		for i := range v.Len() {
			list = append(list, v.Index(i))
		}
	}
	return list
}

func encode(b []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.String:
		return append(binary.LittleEndian.AppendUint32(b, uint32(v.Len())), v.String()...)
	case reflect.Int:
		return binary.LittleEndian.AppendUint64(b, uint64(v.Int()))
	case reflect.Uint:
		return binary.LittleEndian.AppendUint64(b, v.Uint())
	case reflect.Slice:
		b = binary.LittleEndian.AppendUint32(b, uint32(v.Len()))
	case reflect.Array, reflect.Struct:
	default:
		b, _ = binary.Append(b, binary.LittleEndian, v.Interface())
	}
	for _, part := range parts(v) {
		b = encode(b, part)
	}
	return b
}

func upgrade(to, from reflect.Value) {
	switch {
	case from.Kind() == reflect.Struct:
		for field, value := range from.Fields() {
			if match := to.FieldByName(field.Name); match.IsValid() {
				upgrade(match, value)
			}
		}
	case to.Kind() == reflect.Slice && from.Kind() == reflect.Slice:
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		fallthrough
	case to.Kind() == reflect.Array:
		for i := range from.Len() {
			upgrade(to.Index(i), from.Index(i))
		}
	default:
		to.Set(from.Convert(to.Type()))
	}
}
