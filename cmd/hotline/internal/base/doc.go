// Package base holds helpers that know nothing of what hotline measures:
// formatting (text), statistics (stats), files (atomicfile), terminals, child
// processes (keeper), waiting, and the frame of an HTML page (page, flame).
//
// Every area may import base, and base imports no other area.
package base
