package mcpbridge

// growStack makes the runtime give a new goroutine the stack that an RPC needs, in one step
// and while there is little on it. Each doubling later on would look up and adjust every
// frame. The index only keeps the compiler from removing the array.
//
//go:noinline
func growStack(index int) byte { //nolint:unparam // Without a result, the compiler would remove the array.
	var frame [4 << 10]byte
	frame[index%len(frame)] = 1
	return frame[index%2]
}
