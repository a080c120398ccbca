// Package errcode holds the codes that coord's RPC errors carry.
//
// A program tells failures apart by code; the text is for people, names the
// cause and the way out, and may change. The numbers are gRPC's.
package errcode

import (
	"fmt"

	"storj.io/drpc/drpcerr"
)

// Code is the kind of a failure.
type Code uint64

// The codes. An error without one is [Unknown].
const (
	Unknown         Code = 0
	Invalid         Code = 3  // an argument is wrong, whatever the state
	Timeout         Code = 4  // no answer came in time
	NotFound        Code = 5  // the thing named does not exist
	Exists          Code = 6  // the name is taken
	Forbidden       Code = 7  // it belongs to someone else
	TooLarge        Code = 8  // the input is past a stated limit
	Refused         Code = 9  // a rule forbids it in the present state
	Conflict        Code = 10 // someone else got there first
	Unsupported     Code = 12 // this server does not have that call
	Internal        Code = 13 // a fault in coord or its store
	Unavailable     Code = 14 // the daemon or the hub cannot be reached
	Unauthenticated Code = 16 // the caller is not who it claims to be
)

// Errorf formats an error that carries c, also across an RPC.
func (c Code) Errorf(format string, args ...any) error {
	return drpcerr.WithCode(fmt.Errorf(format, args...), uint64(c))
}

// Of returns the code of err. Wrapping with %w keeps a code; errors.Join loses it.
func Of(err error) Code {
	return Code(drpcerr.Code(err))
}
