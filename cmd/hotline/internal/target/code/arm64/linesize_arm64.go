//go:build linux

package arm64

// LineSize returns this processor's smallest data cache line in bytes. Firmware
// often fails to tell the kernel, which leaves it out of /sys.
func LineSize() int { return 4 << (cacheType() >> 16 & 15) }

// cacheType reads CTR_EL0, which Linux lets any program do.
func cacheType() uint64
