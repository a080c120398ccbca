package grpcwire

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

func FuzzRequest(f *testing.F) {
	f.Add([]byte{0, 0, 0, 0, 2, askServices<<3 | 2, 0}, "5S")
	f.Add(append([]byte{0, 0, 0, 0, 17}, field(askFileBySymbol, []byte("coord.v1.Caller"))...), "99999999H")
	f.Add([]byte{0, 0xff, 0xff, 0xff, 0xff}, "")
	f.Fuzz(func(t *testing.T, body []byte, timeout string) {
		_, cancel := withTimeout(t.Context(), timeout)
		cancel()
		req, err := readMessage(bytes.NewReader(body))
		if err != nil {
			return
		}
		if !bytes.HasPrefix(body[prefixSize:], req) {
			t.Errorf("read %q from %q", req, body)
		}
		if _, _, n := protowire.ConsumeField(answer(req)); n != len(answer(req)) {
			t.Errorf("the answer to %q is not one field", req)
		}
	})
}
