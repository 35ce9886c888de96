// Package snapshot copies a large table, a block at a time.
package snapshot

// BlockSize is the unit of copying.
const BlockSize = 4 << 20

// CopyBlock copies block n of table into backup.
func CopyBlock(backup, table []byte, n int) {
	copy(backup[n*BlockSize:][:BlockSize], table[n*BlockSize:])
}
