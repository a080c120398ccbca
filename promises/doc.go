// Package promises is the record of what later releases must keep. Its tests hold
// the stored databases against the present code; "make check-gen" holds the lists.
package promises
