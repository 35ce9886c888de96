// Package sbmp is the Simple Binary Message Protocol: a fixed little-endian
// layout for Go structs, with no reflection and no field tags on the wire.
//
// The codecs are generated. Put this line above a struct and run go generate:
//
//	//go:generate hotline gen -type Order -version 1
//
// *Order then has AppendBinary, MarshalBinary and UnmarshalBinary, as in package
// [encoding], and BinarySize. This package holds their errors, and an [Encoder]
// and [Decoder] that frame messages on a stream.
//
// The generator writes order_sbmp.go, the code, and order_sbmp.json, the layout of
// every version so far. Commit both. The code imports this module, and has the
// build constraints of the struct's file.
//
// # Fields
//
// Fields may be bools, numbers, strings, arrays, slices and structs, exported or
// not. Blank fields are skipped. A struct may have 10,000 fields, counting nested
// ones.
//
//	sbmp:"-"     neither encode the field nor change it when decoding
//	sbmp:"Old"   the field was renamed from Old
//
// The generator refuses maps, pointers, interfaces, channels, functions, uintptr,
// types that contain themselves, and other packages' structs with unexported
// fields, such as time.Time.
//
// # Embedding
//
// A struct that embeds Order would inherit its methods, and encoding/gob would then
// drop its other fields. So the generator gives each such struct in the module a
// file that hides them, unless the struct has a codec of its own, or its other
// fields are tagged sbmp:"-". Generate again after you embed a type; hotline gen
// -check fails until you have. The generator sees neither tests nor other modules,
// and Go lets no type keep its methods from being inherited, so give the field a
// name there. hotline vet reports every struct that would lose a field.
//
// # Layout
//
// A message is a uint16, the version of the struct's layout, and then the
// struct. Nothing is aligned or padded, and every number is little-endian.
//
//	bool            one byte, 0 or 1
//	intN, uintN     N bits, two's complement; int and uint take 64
//	floatN          IEEE 754; a complex number is its real, then its imaginary part
//	string, slice   a uint32 count, then the bytes or elements
//	array           the elements
//	struct          the fields in order
//
// Nil and empty slices are encoded alike. A message is smaller than 2 GiB. On a
// stream, each message follows its size as a uint32, and may have 16 MiB unless
// [MaxMessage] says otherwise.
//
// # Versions
//
// The generator records each version's layout in a file beside the code, and
// refuses a changed struct under a recorded version. A program encodes one
// version and decodes every recorded one: a field that the message lacks is
// zeroed, and one that the struct has lost is skipped. Any other version is a
// [*VersionError], so upgrade readers before writers.
//
// After any change to the struct's fields or tags, or to a struct inside it, the
// package does not compile until you generate again. Raise -version if the layout
// has changed. Fields are matched by name, so they may be reordered. A number may
// be widened without loss, and a string may become a []byte or the reverse. For
// any other change of type, give the field a new name.
//
// To retire a version, delete its entry from the JSON file and generate again. To
// rename the struct, rename that file, change its "type", and delete the old code.
//
// # Decoding
//
// UnmarshalBinary checks the whole message before it allocates or changes
// anything, so bad input costs no memory and leaves the struct as it was. The
// result never shares memory with the input. As in encoding/json, the struct's
// slices are reused if they are large enough: decode into a fresh struct to keep
// the previous message. The strings of one message share allocations of up to
// 4 KiB, so use [strings.Clone] on one that is to outlive the rest by far.
//
// Bad input gives an error that names the field and matches [ErrMalformed]. Memory
// use is proportional to the input: a slice element takes at most 8 times its
// encoded size, or up to 32 times if it has skipped fields or has grown since that
// version.
//
// # When the standard library is the better choice
//
// Use encoding/json where people or other languages read the data, encoding/gob
// for maps, pointers and interfaces, and encoding/binary for a layout that
// someone else has fixed. Where readers cannot be upgraded before writers, use a
// format that skips unknown fields, such as Protocol Buffers.
package sbmp
